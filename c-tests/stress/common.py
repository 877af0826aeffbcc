"""What the runners of this folder share. Importing it makes testkit and the harness importable."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

STRESS_DIR = Path(__file__).resolve().parent
sys.path += [str(STRESS_DIR.parent), str(STRESS_DIR.parents[1] / "tools")]


def seeded_parser(description: str | None, default_seed: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, required=True, help="such as build/jemalloc")
    parser.add_argument("--seed", type=int, default=default_seed)
    return parser


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)
