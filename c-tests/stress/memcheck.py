#!/usr/bin/env python3
"""Runs the C harness under valgrind, after showing that valgrind catches planted faults."""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from common import STRESS_DIR

# isort: split
from harness.compiler import Compiler
from harness.cores import Core
from harness.releases import GENERATIONS, our_features
from harness.scenarios import Scenario

import testkit

VALGRIND = [
    "valgrind",
    "--quiet",
    # Otherwise a thread that spins can keep the others from running.
    "--fair-sched=yes",
    "--num-callers=40",
    "--leak-check=full",
    # "Possibly lost" is what a live hash table or thread looks like: a pointer into its block.
    "--show-leak-kinds=definite,indirect",
    "--errors-for-leak-kinds=definite,indirect",
    "--error-exitcode=9",
]
# The faults of planted_faults.c, and what valgrind must say of each.
PLANTED = {"leak": "definitely lost", "use_after_free": "Invalid read", "overrun": "Invalid write"}


def logging_to(folder: Path) -> list[str]:
    """Logs catch what an exit status cannot: the errors of a daemon or of a killed node."""
    folder.mkdir()
    return [*VALGRIND, f"--log-file={str(folder).replace('%', '%%')}/%p"]


def logged(folder: Path) -> str:
    return "".join(log.read_text(errors="replace") for log in sorted(folder.iterdir()))


def check_planted_faults(build: Path, scratch: Path, report: testkit.Report) -> None:
    compiler = Compiler([testkit.ROOT / "include"], scratch / "modules")
    features = our_features(GENERATIONS[0], build, VALGRIND)
    for fault, words in PLANTED.items():
        with report.case(f"valgrind reports a planted {fault}"):
            core = Core("skynet", build / "skynet", features, compiler, logging_to(scratch / fault))
            scenario = Scenario(STRESS_DIR / "planted_faults.c", settings={"fault": fault})
            assert core.trace(scenario, "1")[-1] == "exit status 9", "the node ended as usual"
            log = logged(scratch / fault)
            assert words in log and "planted_faults.c" in log, f"it said:\n{log}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only scenarios whose names contain one")
    parser.add_argument("--build", type=Path, required=True, help="built with ALLOC=system")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    report = testkit.Report("memcheck")
    with testkit.scratch_dir("memcheck") as scratch:
        check_planted_faults(build, scratch, report)
        wrapper = shlex.join(logging_to(scratch / "logs"))
        harness = [sys.executable, STRESS_DIR.parent / "run.py", "--build", build, "--no-replay"]
        options = ["--wrapper", wrapper, "--jobs", str(1 + (os.cpu_count() or 1))]
        with report.case("the scenarios pass under valgrind"):
            status = subprocess.run([*harness, *options, *arguments.names], check=False).returncode
            assert status == 0, "see above"
        with report.case("valgrind has nothing to report"):
            assert not logged(scratch / "logs"), logged(scratch / "logs")
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
