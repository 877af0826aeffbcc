"""Millisecond timers and FASTFORWARD. How late a timer is, benches/ measures."""

from __future__ import annotations

import random
import re
from typing import NamedTuple

from stage import Troupe

NS_PER_MS = 1_000_000
HOUR = 3600 * 100
DAY = 24 * HOUR


class Firing(NamedTuple):
    index: int
    elapsed_ns: int
    now: int


def firings(troupe: Troupe, awaited: range | list[int]) -> list[Firing]:
    """Waits for the timers set in those places, and returns all that have fired, in order."""
    for index in awaited:
        troupe.wait_for(f"^timer {index} ")
    rows = re.findall(r"^timer (\d+) after (\d+) ns at (\d+)$", troupe.node.stdout, re.M)
    return [Firing(*map(int, row)) for row in rows]


def order(troupe: Troupe, awaited: range | list[int]) -> list[int]:
    return [firing.index for firing in firings(troupe, awaited)]


def test_a_millisecond_timer_is_never_early(stage):
    troupe = stage.troupe()
    delays = [0.3, 1, 2.5, 7, 9, 10, 11, 16, 33, 101]
    rounds = 30
    for _ in range(rounds):
        troupe.ask("timers " + " ".join(f"{delay}ms" for delay in delays))
    for firing in firings(troupe, range(rounds * len(delays))):
        assert firing.elapsed_ns >= delays[firing.index % len(delays)] * NS_PER_MS, firing


def test_both_units_fire_by_deadline_and_then_by_creation(stage):
    troupe = stage.troupe()
    troupe.ask("timers 0ms 0 16ms 16ms 16ms 150 1000ms 50 2000ms")
    assert order(troupe, range(9)) == [0, 1, 2, 3, 4, 7, 6, 5, 8]


def test_plain_numbers_are_still_centiseconds(stage):
    troupe = stage.troupe()
    before = int(troupe.ask("now"))
    # As with strtol, what follows the digits is ignored.
    troupe.ask("timers -5 junk 30 30.9 30s")
    fired = firings(troupe, range(5))
    assert [firing.index for firing in fired] == list(range(5))
    assert all(firing.now >= before + 30 for firing in fired[2:]), fired


def test_odd_millisecond_counts_neither_crash_nor_wrap(stage):
    troupe = stage.troupe()
    troupe.ask("timers -5ms ms 99999999999999999999999ms 50ms")
    assert order(troupe, [3]) == [0, 1, 3]


def test_fast_forward_fires_the_timers_in_between_and_no_others(stage):
    troupe = stage.troupe(fastforward=True)
    before = int(troupe.ask("now"))
    troupe.ask(f"timers {3 * HOUR} {HOUR} {DAY} {2 * HOUR * 10}ms {HOUR}")
    answer = int(troupe.command(f"FASTFORWARD {4 * HOUR}"))
    assert before + 4 * HOUR <= answer <= int(troupe.ask("now")) < before + 5 * HOUR
    troupe.ask("timers 16ms")  # the clock goes on from there
    assert order(troupe, [5]) == [1, 4, 3, 0, 5]
    troupe.command(f"FASTFORWARD {DAY}")
    assert order(troupe, [2])[-1] == 2


def test_fast_forward_through_a_year(stage):
    troupe = stage.troupe(fastforward=True)
    # TIMEOUT's own range ends at 248 days, so the later ones are in milliseconds.
    days = random.Random(1).sample(range(1, 366), 365)
    for day in days:
        troupe.tell(f"timers {day * DAY}" if day < 248 else f"timers {day * DAY * 10}ms")
    troupe.command(f"FASTFORWARD {365 * DAY + 1}")
    fired = firings(troupe, range(365))
    assert [days[firing.index] for firing in fired] == sorted(days)
    assert all(firing.now >= days[firing.index] * DAY for firing in fired)


def expect_refusal(troupe: Troupe, span: str, cause: str) -> None:
    assert troupe.command(f"FASTFORWARD {span}") == "NULL"
    troupe.wait_for(f"FASTFORWARD {span} is refused: .*{cause}")
    assert int(troupe.ask("now")) < HOUR, "the clock moved"


def test_fast_forward_needs_its_key(stage):
    for settings in ({}, {"fastforward": False}):
        expect_refusal(stage.troupe(**settings), str(DAY), "fastforward = true")


def test_a_service_cannot_give_itself_the_key(stage):
    troupe = stage.troupe()
    troupe.command("SETENV fastforward true")
    expect_refusal(troupe, str(DAY), "fastforward = true")


def test_fast_forward_refuses_bad_spans(stage):
    troupe = stage.troupe(fastforward=True)
    for span in ("-1", "tomorrow", "", "nan"):
        expect_refusal(troupe, span, "centiseconds")
    expect_refusal(troupe, str(101 * 366 * DAY), "100 years")
