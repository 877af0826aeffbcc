"""Millisecond timers and FASTFORWARD. How late a timer is, benches/ measures."""

import random
import re
from typing import NamedTuple

import pytest
from puppets import Puppets

pytestmark = pytest.mark.native

NS_PER_MS = 1_000_000
HOUR = 3600 * 100
DAY = 24 * HOUR


class Firing(NamedTuple):
    index: int
    elapsed_ns: int
    now: int


def firings(puppets, awaited):
    """Waits for the timers set in those places, and returns all that have fired, in order."""
    for index in awaited:
        puppets.wait_for(f"^timer {index} ")
    rows = re.findall(r"^timer (\d+) after (\d+) ns at (\d+)$", puppets.node.stdout, re.M)
    return [Firing(*map(int, row)) for row in rows]


def order(puppets, awaited):
    return [firing.index for firing in firings(puppets, awaited)]


def test_a_millisecond_timer_is_never_early(nodes):
    puppets = Puppets(nodes)
    delays = [0.3, 1, 2.5, 7, 9, 10, 11, 16, 33, 101]
    rounds = 30
    for _ in range(rounds):
        puppets.ask("timers " + " ".join(f"{delay}ms" for delay in delays))
    for firing in firings(puppets, range(rounds * len(delays))):
        assert firing.elapsed_ns >= delays[firing.index % len(delays)] * NS_PER_MS, firing


def test_both_units_fire_by_deadline_and_then_by_creation(nodes):
    puppets = Puppets(nodes)
    puppets.ask("timers 0ms 0 16ms 16ms 16ms 150 1000ms 50 2000ms")
    assert order(puppets, range(9)) == [0, 1, 2, 3, 4, 7, 6, 5, 8]


def test_plain_numbers_are_still_centiseconds(nodes):
    puppets = Puppets(nodes)
    before = int(puppets.ask("now"))
    # As with strtol, what follows the digits is ignored.
    puppets.ask("timers -5 junk 30 30.9 30s")
    fired = firings(puppets, range(5))
    assert [firing.index for firing in fired] == list(range(5))
    assert all(firing.now >= before + 30 for firing in fired[2:]), fired


def test_odd_millisecond_counts_neither_crash_nor_wrap(nodes):
    puppets = Puppets(nodes)
    puppets.ask("timers -5ms ms 99999999999999999999999ms 50ms")
    assert order(puppets, [3]) == [0, 1, 3]


def test_fast_forward_fires_the_timers_in_between_and_no_others(nodes):
    puppets = Puppets(nodes, fastforward=True)
    before = int(puppets.ask("now"))
    puppets.ask(f"timers {3 * HOUR} {HOUR} {DAY} {2 * HOUR * 10}ms {HOUR}")
    answer = int(puppets.command(f"FASTFORWARD {4 * HOUR}"))
    assert before + 4 * HOUR <= answer <= int(puppets.ask("now")) < before + 5 * HOUR
    puppets.ask("timers 16ms")  # the clock goes on from there
    assert order(puppets, [5]) == [1, 4, 3, 0, 5]
    puppets.command(f"FASTFORWARD {DAY}")
    assert order(puppets, [2])[-1] == 2


def test_fast_forward_through_a_year(nodes):
    puppets = Puppets(nodes, fastforward=True)
    # TIMEOUT's own range ends at 248 days, so the later ones are in milliseconds.
    days = random.Random(1).sample(range(1, 366), 365)
    for day in days:
        puppets.tell(f"timers {day * DAY}" if day < 248 else f"timers {day * DAY * 10}ms")
    puppets.command(f"FASTFORWARD {365 * DAY + 1}")
    fired = firings(puppets, range(365))
    assert [days[firing.index] for firing in fired] == sorted(days)
    assert all(firing.now >= days[firing.index] * DAY for firing in fired)


def expect_refusal(puppets, span, cause):
    assert puppets.command(f"FASTFORWARD {span}") == "NULL"
    puppets.wait_for(f"FASTFORWARD {span} is refused: .*{cause}")
    assert int(puppets.ask("now")) < HOUR, "the clock moved"


def test_fast_forward_needs_its_key(nodes):
    for settings in ({}, {"fastforward": False}):
        expect_refusal(Puppets(nodes, **settings), str(DAY), "fastforward = true")


def test_a_service_cannot_give_itself_the_key(nodes):
    puppets = Puppets(nodes)
    puppets.command("SETENV fastforward true")
    expect_refusal(puppets, str(DAY), "fastforward = true")


def test_fast_forward_refuses_bad_spans(nodes):
    puppets = Puppets(nodes, fastforward=True)
    for span in ("-1", "tomorrow", "", "nan"):
        expect_refusal(puppets, span, "centiseconds")
    expect_refusal(puppets, str(101 * 366 * DAY), "100 years")
