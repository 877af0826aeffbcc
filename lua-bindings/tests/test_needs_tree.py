"""The stand-alone executable on configs that need a skynet tree, and on some that look alike."""

import pytest
from workspace import HERE

from testkit.compiler import INCLUDE

ADVICE = r"This config needs a skynet tree: .*{}.*\n.*`skynet-swap TREE` or `make swap "
STARTS = 'local skynet = require "skynet.manager"\nskynet.start(function() {} end)'
RUNS = STARTS.format('skynet.error("it runs") skynet.abort()')
# Not a tree's code, but it names the services that a tree's bootstrap does.
LIKE_A_TREES = '-- "cdummy" or "cslave"\n'
HARBORS = {"harbor": 1, "address": "127.0.0.1:1", "master": "127.0.0.1:2"}


@pytest.fixture
def project(nodes):
    """A folder that is laid out as a tree is, with a start script that ends the node."""
    for name in ("cservice", "luaclib", "service"):
        (nodes.folder / name).mkdir()
    nodes.settings = {"thread": 2}
    write_service(nodes, "main", RUNS)
    return nodes


def write_service(project, name, code):
    (project.folder / f"service/{name}.lua").write_text(code)


def install_mock(project, file, needs=None):
    flags = [f"-I{INCLUDE}", *([f"-DNEEDS={needs}"] if needs else [])]
    project.link(file, project.core.cache.module(HERE / "mock_snlua.c", *flags))


def expect_advice(outcome, cause):
    outcome.expect(1, stderr=ADVICE.format(cause))
    assert "it runs" not in outcome.stdout


@pytest.mark.parametrize("symbol", ["skynet_sig_L", "luaopen_cache", "luaL_makeseed"])
@pytest.mark.parametrize(
    "settings", [{}, {"bootstrap": "launching", "logservice": "snlua", "logger": "main"}]
)
def test_a_trees_snlua(project, symbol, settings):
    install_mock(project, "cservice/snlua.so", symbol)
    expect_advice(project.run(cpath="./other/?.so;./cservice/?.so", **settings), "a tree's snlua")


def test_a_trees_snlua_is_passed_over_without_cpath(project):
    install_mock(project, "cservice/snlua.so", "skynet_sig_L")
    project.run().expect(0, stdout="it runs")


@pytest.mark.parametrize("line", ["", "snlua main"])
def test_a_trees_snlua_among_c_services(project, line):
    install_mock(project, "cservice/snlua.so", "skynet_sig_L")
    install_mock(project, "cservice/launching.so")
    outcome = project.run(cpath="./cservice/?.so", bootstrap=f"launching {line}").expect(0)
    assert ("needs a skynet tree" in outcome.stdout) == bool(line)


@pytest.mark.parametrize("settings", [{}, {"cpath": "./cservice/?.so"}])
def test_an_snlua_of_the_users_own(project, settings):
    install_mock(project, "cservice/snlua.so")
    project.run(**settings).expect(0, stdout="the snlua on cpath runs bootstrap")


def test_an_snlua_that_is_broken_in_another_way(project):
    install_mock(project, "cservice/snlua.so", "misspelt")
    outcome = project.run(cpath="./cservice/?.so").expect(1, stderr="undefined symbol: misspelt")
    assert "skynet tree" not in outcome.stderr


@pytest.mark.parametrize("settings", [{}, HARBORS, {"harbor": 0, "cpath": "./?.so"}])
def test_a_trees_bootstrap(project, settings):
    install_mock(project, "cservice/harbor.so")
    write_service(project, "bootstrap", LIKE_A_TREES + RUNS)
    expect_advice(project.run(**settings), r"service/bootstrap\.lua")


def test_a_trees_bootstrap_without_harbors(project):
    install_mock(project, "cservice/harbor.so")
    write_service(project, "bootstrap", LIKE_A_TREES + RUNS)
    project.run(harbor=0).expect(0, stdout="it runs")
    write_service(project, "bootstrap", LIKE_A_TREES + 'require "memory"')
    expect_advice(project.run(harbor=0), r"service/bootstrap\.lua")


def test_a_bootstrap_of_the_users_own(project):
    write_service(project, "bootstrap", RUNS)
    project.run(start="absent").expect(0, stdout="it runs")


def test_a_trees_keys_alone(project):
    outcome = project.run(lualoader="lualib/loader.lua", cluster="names.lua", **HARBORS)
    outcome.expect(0, stdout="it runs")


@pytest.mark.parametrize("script", ["main", "bootstrap"])
@pytest.mark.parametrize(
    "code",
    [
        'require "skynet.cluster"',
        STARTS.format('require "skynet.cluster"'),
        'require "lpeg"',
    ],
)
def test_a_first_service_misses_a_module(project, script, code):
    install_mock(project, "luaclib/lpeg.so", "luaS_clonestring")
    write_service(project, script, code)
    outcome = project.run()
    expect_advice(outcome, "not built in")
    outcome.expect(1, stdout=r"module '(skynet\.cluster|lpeg)'")


def test_the_start_script_misses_a_service(project):
    write_service(project, "main", STARTS.format('skynet.newservice("debug_console")'))
    expect_advice(project.run(), "not built in")


def test_the_start_script_does_without_a_service(project):
    write_service(project, "next", RUNS)
    launches = 'pcall(skynet.newservice, "debug_console") skynet.newservice("next")'
    write_service(project, "main", STARTS.format(launches))
    project.run().expect(0, stdout="it runs")


@pytest.mark.parametrize("launch", ["newservice", "uniqueservice"])
def test_the_cause_passes_through_the_services_between(project, launch):
    write_service(project, "last", 'require "skynet.sharedata"')
    write_service(project, "next", STARTS.format(f'skynet.{launch}("last", "argument")'))
    write_service(project, "main", STARTS.format('skynet.newservice("next argument")'))
    expect_advice(project.run(), "not built in")


@pytest.mark.parametrize(
    "failure",
    [
        'pcall(require, "lpeg") error("a typo")',
        'pcall(skynet.newservice, "debug_console") error("a typo")',
        'pcall(skynet.newservice, "optional", "lpeg") skynet.newservice("optional", "typo")',
    ],
)
def test_the_start_script_fails_for_another_reason(project, failure):
    """As in skynet, the services that it has launched go on."""
    waits = 'repeat skynet.sleep(1) until not skynet.localname(".main") skynet.error("it runs")'
    forks = f"skynet.fork(function() {waits} skynet.abort() end)"
    write_service(project, "next", STARTS.format(forks))
    write_service(project, "optional", "require(...)")
    launches = 'skynet.register(".main") skynet.newservice("next")'
    write_service(project, "main", STARTS.format(f"{launches} {failure}"))
    project.run().expect(0, stdout="it runs")


@pytest.mark.parametrize("settings", [{"cpath": "./cservice/?.so"}, {}])
def test_a_real_tree(cores, nodes, settings):
    for name in ("cservice", "luaclib", "lualib", "service"):
        nodes.link(name, cores.c_core.tree / name)
    nodes.settings = {"lualoader": "./lualib/loader.lua", **HARBORS}
    expect_advice(nodes.run(**settings), "a tree's")
