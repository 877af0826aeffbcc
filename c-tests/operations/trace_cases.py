"""The TRACE command."""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from decimal import Decimal
from functools import partial
from pathlib import Path
from signal import SIGTERM

from stage import SENDER, Troupe, as_number

MIB = 1 << 20


def events(file: Path, phase: str) -> list[dict]:
    trace = json.loads(file.read_text(), parse_float=Decimal)
    return [event for event in trace["traceEvents"] if event["ph"] == phase]


def rally(troupe: Troupe, strokes: int) -> tuple[str, str]:
    """Two new services pass one message to and fro, so each stroke is a turn."""
    left, right = troupe.launch("snlua left secret"), troupe.launch("snlua right secret")
    troupe.ask(f"rally {as_number(right)} {strokes}", left)
    troupe.wait_for("^rally over")
    return left, right


def test_memory_is_bounded_when_the_disk_takes_nothing(stage):
    strokes = 6_000_000  # 230 MiB of records
    troupe = stage.troupe()
    os.mkfifo(stage.folder / "pipe")
    with open(os.open(stage.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        before = troupe.resident_bytes()
        assert troupe.command("TRACE 5 pipe") == "1"
        rally(troupe, strokes)
        assert troupe.resident_bytes("VmHWM") - before < 128 * MIB
        os.set_blocking(pipe.fileno(), True)
        assert sum(b"turns lost" in block for block in iter(partial(pipe.read, MIB), b""))
    written, lost = map(int, troupe.wait_for(r": (\d+) turns, and (\d+) lost$").groups())
    assert strokes - 10 <= written + lost <= strokes + 10


def test_every_turn_is_there_with_its_worker_service_and_sender(stage):
    troupe = stage.troupe()
    assert troupe.command("TRACE 3600 my trace.json") == "1"
    left, right = rally(troupe, 2000)
    troupe.finish()
    file = stage.folder / "my trace.json"
    assert "secret" not in file.read_text()
    turns = events(file, "X")
    seen = Counter(
        (turn["name"], turn["args"]["service"], turn["args"]["sender"]) for turn in turns
    )
    assert seen["snlua right", right, left] == 1000, seen
    assert seen["snlua left", left, SENDER] == 1, seen
    assert sum(turn["args"]["messages"] for turn in turns if turn["name"] == "snlua left") == 1001
    names = {event["tid"]: event["args"]["name"] for event in events(file, "M")}
    ends: dict[int, Decimal] = {}
    for turn in turns:
        assert names[turn["tid"]].startswith("worker ")
        assert turn["ts"] >= ends.get(turn["tid"], 0), "a worker's turns overlap"
        ends[turn["tid"]] = turn["ts"] + turn["dur"]


def test_turns_at_the_same_time_are_on_different_workers(stage):
    troupe = stage.troupe()
    services = [troupe.launch("snlua sleeper") for _ in range(3)]
    began = time.monotonic()
    troupe.command("TRACE 3600 trace")
    for service in services:
        troupe.stick("blocked", service)
    time.sleep(0.2)
    for _ in services:
        troupe.release()
    for service in services:
        troupe.ask("ping", service)
    troupe.finish()
    turns = [turn for turn in events(stage.folder / "trace", "X") if turn["dur"] >= 190_000]
    sleeps = [turn for turn in turns if turn["name"] == "snlua sleeper"]
    assert len({turn["tid"] for turn in sleeps}) == 3, turns
    assert all(turn["ts"] + turn["dur"] < (time.monotonic() - began) * 1e6 for turn in sleeps)


def test_it_ends_by_itself_and_can_run_again(stage):
    troupe = stage.troupe()
    for name in ("one", "two"):
        began = time.monotonic()
        assert troupe.command(f"TRACE 0.5 {name}") == "1"
        troupe.ask("ping")
        turns = int(troupe.wait_for(rf"Trace written to {name}: (\d+) turns$")[1])
        assert time.monotonic() - began >= 0.5
        assert len(events(stage.folder / name, "X")) == turns


def test_the_file_is_whole_when_a_signal_ends_the_node(stage):
    troupe = stage.troupe()
    troupe.command("TRACE 3600 trace")
    rally(troupe, 100)
    troupe.signal(SIGTERM)
    assert troupe.node.wait().status == -SIGTERM
    assert len(events(stage.folder / "trace", "X")) >= 99


def test_bad_arguments_are_refused(stage):
    for parameter in ("", "5", "file", "0 file", "-1 file", "nan file", "3601 file"):
        troupe = stage.troupe()
        assert troupe.command(f"TRACE {parameter}") == "NULL"
        troupe.wait_for("TRACE is refused: it takes a number of seconds")
    assert not (stage.folder / "file").exists()


def test_a_second_trace_is_refused_and_touches_no_file(stage):
    troupe = stage.troupe()
    (stage.folder / "kept").write_text("kept")
    troupe.command("TRACE 3600 trace")
    assert troupe.command("TRACE 1 kept") == "NULL"
    troupe.wait_for("TRACE is refused: a trace is already running")
    assert (stage.folder / "kept").read_text() == "kept"


def test_a_file_that_cannot_be_written_is_reported(stage):
    troupe = stage.troupe()
    assert troupe.command("TRACE 1 missing/trace") == "NULL"
    troupe.wait_for("TRACE is refused: missing/trace : No such file")
    assert troupe.command("TRACE 0.1 /dev/full") == "1"
    troupe.wait_for("Can't write the trace /dev/full : No space")
    assert troupe.command("TRACE 0.1 trace") == "1"
