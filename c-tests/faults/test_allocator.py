"""Running out of memory, and jemalloc's options. The node's side is cases/heap.c."""

import re
from pathlib import Path
from signal import SIGABRT

import pytest

from testkit.harness import SCRIPTED
from testkit.process import output_of

pytestmark = pytest.mark.native


@pytest.fixture
def module(nodes):
    nodes.settings |= SCRIPTED
    return nodes.install(Path(__file__).parent / "cases/heap.c")


@pytest.fixture
def jemalloc(core):
    if "JEMALLOC" not in core.features:
        pytest.skip("it needs JEMALLOC")


@pytest.mark.parametrize("call", ["malloc", "calloc", "realloc", "memalign", "send"])
def test_running_out_of_memory_says_so_and_aborts(nodes, module, call):
    if call != "send" and "JEMALLOC" not in nodes.core.features:
        pytest.skip("the C library's own malloc returns NULL, as under skynet")
    said = (
        r"(?s)xmalloc: Out of memory trying to allocate \d+ bytes\n.*crash: SIGABRT, out of memory"
    )
    nodes.run(case="exhaust", call=call).expect(-SIGABRT, stderr=said)


def test_a_heap_profile_names_the_function_that_leaks(nodes, module, jemalloc):
    env = {"JE_MALLOC_CONF": "prof:true,lg_prof_sample:12"}
    outcome = nodes.start((), env, case="leak").wait().expect(0)
    base = int(re.search(r"loaded at (\w+)", outcome.stdout)[1], 16)
    (dump,) = nodes.folder.glob("*.heap")
    stacks = re.findall(r"(?m)^@ (.*)\n +t\*: (\d+):", dump.read_text())
    frames = max(stacks, key=lambda stack: int(stack[1]))[0].split()
    addresses = [hex(int(frame, 16) - base) for frame in frames if int(frame, 16) > base]
    assert output_of(["addr2line", "-f", "-e", module, *addresses]).split().count("leaker") == 1


@pytest.mark.parametrize("preload", [False, True])
@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("narenas:3", "arenas 3, background thread 1"),
        ("background_thread:false", "background thread 0"),
        ("zero:true", "a reused block holds 0"),
    ],
)
def test_options_are_honoured(nodes, module, jemalloc, options, shown, preload):
    """Preloaded, the module allocates before the core's constructor has run."""
    env = {"JE_MALLOC_CONF": options, "LD_PRELOAD": str(module) if preload else ""}
    nodes.start((), env, case="show_options").wait().expect(0, stdout=shown)
