"""Turns a node's log into lines that are the same on every run."""

import re
from collections.abc import Iterable, Sequence

from testkit.process import Node

# A regular expression and its replacement. A line that is left empty is dropped.
Mask = tuple[str, str]

POINTER: Mask = (r"0x[0-9a-f]{6,}", "POINTER")
# A traceback names a function after whichever module table Lua finds it in first.
FUNCTION_NAME: Mask = (r"in function '[\w.]+\.(\w+)'", r"in function '\1'")
PEER_PORT: Mask = (r"(127\.0\.0\.1|::1)([:\t])\d{5}", r"\1\2PORT")

_ENTRY = re.compile(r"^\[:([0-9a-f]{8})\] ", re.MULTILINE)
_TEST_LAUNCH = re.compile(r"LAUNCH snlua (test|time)")
# testmemlimit runs out of memory on purpose.
_START_FAILURE = re.compile(r"init service failed(?!: not enough memory)|lua loader error")
_ALWAYS_VARYING: Sequence[Mask] = (
    POINTER,
    FUNCTION_NAME,
    # Older cores lack the prefix; ours words its lines as master does.
    (r"^error: ", ""),
    # Whether these appear before the node is stopped is a matter of timing.
    (r"^(KILL self|May overload.*|A message from .* maybe in an endless loop.*)$", ""),
    # Only our core explains a long callback.
    (r"^stall( ended)?: .*", ""),
    (r"^(<TRACE \S+>) \d+", r"\1 TIME"),
)


def await_signals(node: Node, signals: Iterable[str]) -> None:
    """Waits for each pattern in the node's output, and checks that the node is still healthy."""
    for signal in signals:
        node.wait_for(signal)
    assert node.process.poll() is None, f"the node ended:\n{node.stdout}"
    assert not _START_FAILURE.search(node.stdout), f"a service failed to start:\n{node.stdout}"


def repeated(pattern: str, count: int) -> str:
    """A signal that waits for `count` lines that hold `pattern`."""
    other_lines = rf"(?:(?!.*(?:{pattern})).*\n)*"
    return rf"\A(?:{other_lines}(?=.*(?:{pattern})).*\n){{{count}}}"


def apply_masks(lines: Iterable[str], masks: Iterable[Mask]) -> list[str]:
    for pattern, replacement in masks:
        lines = [re.sub(pattern, replacement, line) for line in lines]
    return [line for line in lines if line]


def without_bootstrap(log: str) -> str:
    """The entries of a tree's test and of the services launched after it."""
    _, *fields = _ENTRY.split(log)
    entries = list(zip(fields[::2], fields[1::2], strict=True))
    first = next(address for address, text in entries if _TEST_LAUNCH.match(text))
    return "".join(f"[:{address}] {text}" for address, text in entries if address >= first)


def by_service(log: str, masks: Sequence[Mask] = (), *, ordered: bool = True) -> list[str]:
    """The log, one service after another, since no order is defined between services.

    An address becomes the service's rank, because our core does not skip the handle numbers that
    the C core skips. `ordered=False` also sorts each service's own lines.
    """
    _, *fields = _ENTRY.split(log)
    lines_of: dict[str, list[str]] = {}
    for address, text in zip(fields[::2], fields[1::2], strict=True):
        # Up to v1.1 the C core logs the logger's own launch.
        if not text.startswith("LAUNCH logger"):
            lines_of.setdefault(address, []).extend(text.splitlines())
    launched = sorted(address for address in lines_of if int(address, 16))
    ranks = [
        (rf"(?<![\w\]]):0*{address.lstrip('0')}\b", f":#{rank}")
        for rank, address in enumerate(launched, 1)
    ]
    transcript = []
    for address in sorted(lines_of):
        lines = apply_masks(lines_of[address], [*_ALWAYS_VARYING, *masks])
        lines = apply_masks([f":{address} {line}" for line in lines], ranks)
        transcript += lines if ordered else sorted(lines)
    return transcript
