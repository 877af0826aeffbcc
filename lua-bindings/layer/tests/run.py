"""Tests the built-in Lua layer's native code against bad input and running out of memory."""

from __future__ import annotations

import argparse
import random
import shlex
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[2] / "tools"))

from testkit import Report, run_node, scratch_dir, write_config

QUICK_SEED, QUICK_ROUNDS = 1, 20_000
# For a hang only, even under valgrind on a loaded machine.
PATIENCE_SECONDS = 600


def run_service(command: list[str], start: str, seconds: int = 0) -> None:
    """The service prints `true` and a summary, or `false` and its failure."""
    with scratch_dir("lua-layer") as folder:
        settings = {"start": start, "luaservice": HERE / "?.lua", "logger": "log", "thread": 2}
        config = write_config(folder / "config", settings)
        outcome = run_node([*command, config], folder, timeout=PATIENCE_SECONDS + seconds)
    assert outcome.status == 0, f"status {outcome.status}\n{outcome.stderr}"
    assert outcome.stdout.startswith("true\t"), outcome.stdout
    print(f"      {outcome.stdout.removeprefix('true').strip()}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, metavar="build/ALLOC", help="what make built")
    add("--seconds", type=int, default=0, help="fuzz for this long, from a random seed")
    add("--seed", type=int, help="repeat a run")
    add("--wrapper", default="", help="a command to run the node under, such as valgrind")
    options = parser.parse_args()
    command = [*shlex.split(options.wrapper), str(options.build.resolve() / "skynet")]
    seed = options.seed
    if seed is None:
        seed = random.getrandbits(32) if options.seconds else QUICK_SEED

    report = Report("lua-layer")
    with report.case(f"damaged messages, seed {seed}"):
        run_service(
            command, f"fuzz_unpack {seed} {QUICK_ROUNDS} {options.seconds}", options.seconds
        )
    with report.case("running out of memory"):
        run_service(command, "out_of_memory")
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
