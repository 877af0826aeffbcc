"""A private Redis on loopback, which keeps nothing on disk."""

import shutil
from pathlib import Path

from testkit.cores import Missing

from .stage import Command

READY = "[Rr]eady to accept connections"


def executable() -> str:
    """Raises Missing if there is none."""
    path = shutil.which("redis-server")
    if path is None:
        raise Missing("it needs redis-server on the PATH (in Debian, the package redis-server)")
    return path


def command(port: int, folder: Path) -> Command:
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--appendonly", "no"]
    return Command([executable(), *options], folder)
