"""What the tests of the config, the swap and the installation share."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from testkit import ROOT, Outcome, Report, run_node, scratch_dir, write_config

MOCK_TREE = Path(__file__).resolve().parent / "mock-tree"
PROBE_SOURCE = MOCK_TREE / "service-src" / "probe.c"
CC = shlex.split(os.environ.get("CC", "cc"))
# Enough for a release build from nothing on a loaded machine.
COMMAND_TIMEOUT = 3600.0

Command = Sequence["str | Path"]

# The makes that tests start must not inherit the variables of the make that started the tests.
for inherited in ("MAKEFLAGS", "SKYNET", "ALLOC", "LINK", "PREFIX", "DESTDIR", "DIST_DIR"):
    os.environ.pop(inherited, None)


def attempt(command: Command, cwd: Path, env: Mapping[str, str] | None = None) -> Outcome:
    return run_node(command, cwd, env=env, timeout=COMMAND_TIMEOUT)


def succeed(command: Command, cwd: Path, env: Mapping[str, str] | None = None) -> str:
    """Runs a command that must exit 0, and returns its standard output."""
    outcome = attempt(command, cwd, env)
    assert outcome.status == 0, f"{command} failed:\n{outcome.stdout}{outcome.stderr}"
    return outcome.stdout


def expect_in(text: str, *parts: str) -> None:
    for part in parts:
        assert part in text, f"{part!r} is not in:\n{text}"


def expect_refusal(outcome: Outcome, *parts: str) -> None:
    assert outcome.status == 1, f"status {outcome.status}, not 1:\n{outcome.stdout}{outcome.stderr}"
    expect_in(outcome.stderr, *parts)


def snapshot(folder: Path) -> dict[str, object]:
    """Each name under `folder`, with the bytes, mode and time stamp of those that are files."""

    def state(path: Path) -> object:
        if not path.is_file():
            return None
        status = path.stat()
        return hashlib.sha256(path.read_bytes()).digest(), status.st_mode, status.st_mtime_ns

    return {str(path.relative_to(folder)): state(path) for path in folder.rglob("*")}


def expect_changes(before: dict[str, object], folder: Path, *names: str) -> None:
    changed = {name for name, _ in before.items() ^ snapshot(folder).items()}
    assert changed == set(names), f"changed: {sorted(changed)}; expected: {sorted(names)}"


def compile_module(source: Path, output: Path, *options: str) -> Path:
    succeed([*CC, "-shared", "-fPIC", "-o", output, source, *options], output.parent)
    return output


def probe_config(folder: Path, modules: Path, arguments: str = "thread") -> Path:
    """A config that runs probe.so from the folder `modules`."""
    settings = {"thread": 2, "harbor": 0, "cpath": modules / "?.so"}
    return write_config(folder / "probe.config", {**settings, "bootstrap": f"probe {arguments}"})


def expect_probe_runs(executable: Command, modules: Path) -> None:
    with scratch_dir("probe") as folder:
        output = succeed([*executable, probe_config(folder, modules)], folder)
    expect_in(output, "probe: thread=2\n", "probe: done\n")


def make_mock(tree: Path, *variables: str) -> None:
    """What the tree's owner does: `make linux`."""
    succeed(["make", "linux", *variables], tree, {"SKYNET_INC": str(ROOT / "include")})


def mock_tree(folder: Path, lua: Path, alloc: str, *variables: str) -> Path:
    """A built mock tree in `folder`, on the stock Lua that make left in `lua`."""
    tree = folder / "game's $HOME, v1" / "skynet"
    shutil.copytree(MOCK_TREE, tree, copy_function=shutil.copyfile)
    shutil.copytree(lua / "include", tree / "3rd/lua")
    shutil.copyfile(lua / "lib/liblua5.4.a", tree / "3rd/lua/liblua.a")
    make_mock(tree, *(["MYCFLAGS=-DWITH_JEMALLOC"] if alloc == "jemalloc" else []), *variables)
    return tree


def run_cases(
    report: Report, group: str, cases: Iterable[Callable], fixture: Callable[[Path], object]
) -> None:
    """Runs each case on what `fixture` makes of a scratch folder of its own."""
    for case in cases:
        name = case.__name__.removeprefix("test_").replace("_", " ")
        with report.case(f"{group}: {name}"), scratch_dir("tools-test") as folder:
            case(fixture(folder))


def cases_of(module: object) -> list[Callable]:
    return [case for name, case in vars(module).items() if name.startswith("test_")]
