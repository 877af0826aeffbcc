"""The TRACE command."""

import json
import os
import re
import time
from collections import Counter
from decimal import Decimal
from functools import partial
from pathlib import Path
from signal import SIGTERM

import pytest
from puppets import MIB, SENDER, Puppets, as_number

pytestmark = pytest.mark.native


def events(file, phase):
    trace = json.loads(file.read_text(), parse_float=Decimal)
    return [event for event in trace["traceEvents"] if event["ph"] == phase]


def rally(puppets, strokes):
    """Two new services pass one message to and fro, so each stroke is a turn."""
    left, right = puppets.launch("snlua left secret"), puppets.launch("snlua right secret")
    puppets.ask(f"rally {as_number(right)} {strokes}", left)
    puppets.wait_for("^rally over")
    return left, right


def peak_resident_bytes(puppets):
    status = Path(f"/proc/{puppets.node.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) << 10


@pytest.mark.slow
def test_memory_is_bounded_when_the_disk_takes_nothing(nodes):
    strokes = 6_000_000  # 230 MiB of records
    puppets = Puppets(nodes)
    os.mkfifo(nodes.folder / "pipe")
    with open(os.open(nodes.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        before = puppets.node.usage.memory_info().rss
        assert puppets.command("TRACE 5 pipe") == "1"
        rally(puppets, strokes)
        assert peak_resident_bytes(puppets) - before < 128 * MIB
        os.set_blocking(pipe.fileno(), True)
        assert sum(b"turns lost" in block for block in iter(partial(pipe.read, MIB), b""))
    written, lost = map(int, puppets.wait_for(r": (\d+) turns, and (\d+) lost$").groups())
    assert strokes - 10 <= written + lost <= strokes + 10


def test_every_turn_is_there_with_its_worker_service_and_sender(nodes):
    puppets = Puppets(nodes)
    assert puppets.command("TRACE 3600 my trace.json") == "1"
    left, right = rally(puppets, 2000)
    puppets.finish()
    file = nodes.folder / "my trace.json"
    assert "secret" not in file.read_text()
    turns = events(file, "X")
    seen = Counter(
        (turn["name"], turn["args"]["service"], turn["args"]["sender"]) for turn in turns
    )
    assert seen["snlua right", right, left] == 1000, seen
    assert seen["snlua left", left, SENDER] == 1, seen
    assert sum(turn["args"]["messages"] for turn in turns if turn["name"] == "snlua left") == 1001
    names = {event["tid"]: event["args"]["name"] for event in events(file, "M")}
    ends = {}
    for turn in turns:
        assert names[turn["tid"]].startswith("worker ")
        assert turn["ts"] >= ends.get(turn["tid"], 0), "a worker's turns overlap"
        ends[turn["tid"]] = turn["ts"] + turn["dur"]


def test_turns_at_the_same_time_are_on_different_workers(nodes):
    puppets = Puppets(nodes)
    services = [puppets.launch("snlua sleeper") for _ in range(3)]
    began = time.monotonic()
    puppets.command("TRACE 3600 trace")
    for service in services:
        puppets.stick("blocked", service)
    time.sleep(0.2)
    for _ in services:
        puppets.release()
    for service in services:
        puppets.ask("ping", service)
    puppets.finish()
    turns = [turn for turn in events(nodes.folder / "trace", "X") if turn["dur"] >= 190_000]
    sleeps = [turn for turn in turns if turn["name"] == "snlua sleeper"]
    assert len({turn["tid"] for turn in sleeps}) == 3, turns
    assert all(turn["ts"] + turn["dur"] < (time.monotonic() - began) * 1e6 for turn in sleeps)


def test_it_ends_by_itself_and_can_run_again(nodes):
    puppets = Puppets(nodes)
    for name in ("one", "two"):
        began = time.monotonic()
        assert puppets.command(f"TRACE 0.5 {name}") == "1"
        puppets.ask("ping")
        turns = int(puppets.wait_for(rf"Trace written to {name}: (\d+) turns$")[1])
        assert time.monotonic() - began >= 0.5
        assert len(events(nodes.folder / name, "X")) == turns


def test_the_file_is_whole_when_a_signal_ends_the_node(nodes):
    puppets = Puppets(nodes)
    puppets.command("TRACE 3600 trace")
    rally(puppets, 100)
    puppets.signal(SIGTERM)
    assert puppets.node.wait().status == -SIGTERM
    assert len(events(nodes.folder / "trace", "X")) >= 99


def test_bad_arguments_are_refused(nodes):
    for parameter in ("", "5", "file", "0 file", "-1 file", "nan file", "3601 file"):
        puppets = Puppets(nodes)
        assert puppets.command(f"TRACE {parameter}") == "NULL"
        puppets.wait_for("TRACE is refused: it takes a number of seconds")
    assert not (nodes.folder / "file").exists()


def test_a_second_trace_is_refused_and_touches_no_file(nodes):
    puppets = Puppets(nodes)
    (nodes.folder / "kept").write_text("kept")
    puppets.command("TRACE 3600 trace")
    assert puppets.command("TRACE 1 kept") == "NULL"
    puppets.wait_for("TRACE is refused: a trace is already running")
    assert nodes.read("kept") == "kept"


def test_a_file_that_cannot_be_written_is_reported(nodes):
    puppets = Puppets(nodes)
    assert puppets.command("TRACE 1 missing/trace") == "NULL"
    puppets.wait_for("TRACE is refused: missing/trace : No such file")
    assert puppets.command("TRACE 0.1 /dev/full") == "1"
    puppets.wait_for("Can't write the trace /dev/full : No space")
    assert puppets.command("TRACE 0.1 trace") == "1"
