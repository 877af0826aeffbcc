"""The options and fixtures of every test. docs/testing.md says how to run them."""

import os
import shlex
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("testkit", "workspace")

from testkit.compiler import Cache  # noqa: E402
from testkit.cores import Cores, Missing  # noqa: E402
from testkit.nodes import Nodes  # noqa: E402


def pytest_addoption(parser):
    def path(text):
        return Path(text).expanduser().resolve()

    add = parser.getgroup("libskynet", "libskynet (join a path to its option with =)").addoption
    default_build = Path(__file__).resolve().parent / "build/jemalloc"
    add("--build", type=path, default=default_build, help="our executables' folder: build/ALLOC")
    add("--tree", type=path, help="a built skynet tree to compare with; it is only read")
    add("--record", action="store_true", help="only store the traces of the tree's C core")
    add("--control", action="store_true", help="compare the C core with itself, not with ours")
    add("--wrapper", type=shlex.split, default=[], help="runs our executables: valgrind, qemu")
    add("--seed", type=int, help="repeats a random run")
    add("--scripts", type=int, default=20, help="random scripts of each kind")
    add("--seconds", type=int, help="how long to soak, and to fuzz skynet.unpack")
    add("--tarball", type=path, help="for -m dist: test this one, not a new one")


def pytest_configure(config):
    if config.option.record and not config.option.tree:
        raise pytest.UsageError("--record needs --tree=DIR")
    if config.option.scripts < 1:
        raise pytest.UsageError("--scripts must be at least 1")
    # A shell ignores SIGINT for a background job, and the nodes would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # SIGTERM then ends the nodes too, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The C library would translate error texts, and a backtrace takes a wrapper many seconds.
    os.environ.update(LC_ALL="C", RUST_BACKTRACE="0")
    # The makes that tests start must not inherit the variables of the make that started the tests.
    for name in ("MAKEFLAGS", "SKYNET", "ALLOC", "LINK", "PREFIX", "DESTDIR", "DIST_DIR"):
        os.environ.pop(name, None)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    chosen = [i for i in items if bool(i.get_closest_marker("record")) == config.option.record]
    config.hook.pytest_deselected(items=list(set(items) - set(chosen)))
    items[:] = [item for item in chosen if not item.get_closest_marker("slow")]
    slow = [item for item in chosen if item.get_closest_marker("slow")]
    # Slow tests mostly wait. Spread over the start, they neither idle the machine nor end the run.
    for index, item in enumerate(slow):
        items.insert(index * len(chosen) // (4 * len(slow)), item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("native") and item.config.option.wrapper:
        pytest.skip("a wrapper distorts the memory, time or limits that it relies on")
    return (yield from pytest_runtest_call())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Missing as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    """What this run has compiled or copied, shared by all of xdist's workers."""
    own = tmp_path_factory.getbasetemp()
    return Cache(own if worker_id == "master" else own.parent)


@pytest.fixture(scope="session")
def cores(pytestconfig, built):
    option = pytestconfig.option
    return Cores(option.build, option.tree, built, option.wrapper)


@pytest.fixture
def core(cores):
    """Our statically linked executable."""
    return cores.ours()


@pytest.fixture
def candidate(pytestconfig, cores):
    """What is compared with the tree's C core."""
    return cores.c_core if pytestconfig.option.control else cores.swapped()


@pytest.fixture
def nodes(core):
    """Starts nodes in a folder of the test's own, and ends them afterwards."""
    with Nodes(core) as nodes:
        yield nodes
