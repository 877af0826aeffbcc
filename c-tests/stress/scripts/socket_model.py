"""A model of skynet's socket rules, with and without half-close, that writes its own script.

Each action adds a step, then the waits for what must follow from it. `actions` offers only those
whose outcome does not depend on timing.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby

from .transcript import SCRIPT, Transcript, event_line

Action = Callable[[], None]

# support/sockets.h's BACKLOG_BYTES: most of it stays unsent until the peer reads.
BACKLOG_BYTES = 768 * 1024
# Keeps the bytes that wait for a start within one line of the script.
MOST_UNREAD = 150
MOST_WAITING_CONNECTIONS = 3
RESET = "Connection reset by peer"


class Socket:
    """The rules that all kinds share."""

    def __init__(self, script: Transcript, table: list[Socket], owner: int, started: bool) -> None:
        self.script, self.table = script, table
        self.id = script.new_id()
        self.owner = owner
        self.started = self.reading = started
        self.read_closed = self.freed = False
        table.append(self)

    def actions(self) -> list[Action]:
        if self.freed:
            return [self.start, self.close, self.shutdown, self.write_to_nothing, *self.silent()]
        return [self.start, self.start, *self.silent(), *self.own_actions()]

    def silent(self) -> list[Action]:
        return [self.nodelay, self.pause] if "PAUSE" in self.script.features else [self.nodelay]

    def own_actions(self) -> list[Action]:
        raise NotImplementedError

    def catch_up(self) -> None:
        """Takes in what the peer has sent, if the socket is being read."""
        raise NotImplementedError

    def request(self, verb: str, caller: int | None = None) -> int:
        caller = self.script.anyone() if caller is None else caller
        self.script.step(f"{verb} {self.id} {caller}")
        return caller

    def tell(self, kind: str, text: str = "") -> None:
        self.script.event(self.owner, kind, self.id, text)

    def transfers(self) -> bool:
        return True

    def start(self) -> None:
        caller = self.request("start")
        if self.freed or self.read_closed:
            cause = "invalid socket" if self.freed else "socket closed"
            self.script.event(caller, "ERROR", self.id, cause)
            return
        if not self.started or self.transfers():
            self.owner = caller
            self.tell("CONNECT", "transfer" if self.started else "start")
        self.started = self.reading = True
        self.catch_up()

    def pause(self) -> None:
        self.request("pause")
        self.reading = False

    def nodelay(self) -> None:
        self.request("nodelay")

    def write_to_nothing(self) -> None:
        self.script.step(f"write {self.id} 1 | x", "gives -1")

    def close(self, caller: int | None = None) -> None:
        self.end(self.request("close", caller))

    def shutdown(self) -> None:
        self.end(self.request("shutdown"))

    def end(self, caller: int) -> None:
        if not self.script.half_close:
            self.script.event(caller, "CLOSE", self.id)
        elif not self.freed and not self.read_closed:
            self.tell("CLOSE")
        if not self.freed:
            self.free()

    def free(self) -> None:
        self.freed = True

    def await_descriptor_closed(self) -> None:
        self.script.step(f"freed {self.id}", f"the descriptor of id {self.id} is closed")


class Listener(Socket):
    def __init__(self, script: Transcript, table: list[Socket]) -> None:
        super().__init__(script, table, SCRIPT, started=False)
        self.waiting = 0
        script.step(f"listen {self.id}", f"id {self.id}")

    def own_actions(self) -> list[Action]:
        dials = [self.dial] * 6 if self.waiting < MOST_WAITING_CONNECTIONS else []
        return dials if self.waiting else [*dials, self.close, self.shutdown]

    def transfers(self) -> bool:
        return False

    def dial(self) -> None:
        self.script.step(f"dial {self.id}")
        self.waiting += 1
        self.catch_up()

    def catch_up(self) -> None:
        while self.reading and self.waiting:
            self.waiting -= 1
            accepted = Stream(self.script, self.table, self.owner, started=False)
            event = event_line(SCRIPT, "ACCEPT", self.id, accepted.id, text="127.0.0.1:<peer>")
            self.script.step(f"accept {self.id} {self.owner}", event, f"id {accepted.id}")


class Udp(Socket):
    def __init__(self, script: Transcript, table: list[Socket]) -> None:
        super().__init__(script, table, SCRIPT, started=True)
        self.unread: list[str] = []
        self.has_peer = False
        script.step("udp", f"id {self.id}")

    def own_actions(self) -> list[Action]:
        return [self.peer_writes, self.write, self.set_peer] * 2 + [self.close, self.shutdown]

    def peer_writes(self) -> None:
        data = self.script.some_bytes()
        self.script.step(f"peer_writes {self.id} {len(data)} | {data[0]}")
        self.unread.append(data)
        self.catch_up()

    def catch_up(self) -> None:
        while self.reading and self.unread:
            data = self.unread.pop(0)
            event = event_line(self.owner, "UDP", self.id, len(data), f'"{data}"')
            self.script.step(f"datagram {self.owner} {self.id}", event)

    def set_peer(self) -> None:
        self.script.step(f"udp_connect {self.id}", "gives 0")
        self.has_peer = True

    def write(self) -> None:
        data = self.script.some_bytes()
        verb = self.script.random.choice(["udp_send", "write"]) if self.has_peer else "udp_send"
        self.script.step(f"{verb} {self.id} {len(data)} | {data[0]}", "gives 0")
        self.script.step(f"peer_receives {self.id}", f'peer receives "{data}"')

    def free(self) -> None:
        super().free()
        self.await_descriptor_closed()
        self.script.step(f"peer_closes {self.id}")


class Stream(Socket):
    def __init__(self, script: Transcript, table: list[Socket], owner: int, started: bool) -> None:
        super().__init__(script, table, owner, started)
        self.unread = ""
        self.peer_ended = self.peer_gone = self.closing = False
        # What the peer has yet to read, as runs of one letter. Between actions it is empty, or
        # starts with a backlog that holds up the rest.
        self.high: list[tuple[str, int]] = []
        self.low: list[tuple[str, int]] = []

    def own_actions(self) -> list[Action]:
        actions = [self.shutdown, self.check_held]
        # Before v1.4 the core does not watch a socket that it does not read, and EOF discards.
        modern = "PAUSE" in self.script.features
        # Without half-close, the size of the reads decides whether a read or a write meets a reset.
        either_meets_it = self.high and self.unread and not self.script.half_close
        # The C core drops what waits for a first start at a reset, and this one keeps it.
        if (self.started or (modern and not self.unread)) and not either_meets_it:
            actions.append(self.peer_resets)
        if self.high:
            actions += [self.peer_reads] * 2
        # The kernel answers a close over unread bytes with a reset, which can cut a flush short.
        if not (self.high and self.unread) and (self.script.half_close or not self.closing):
            actions += [self.close] * (3 if self.high else 1)
        if self.closing:
            return [*actions, self.write_to_nothing] if self.script.half_close else actions
        if not self.peer_ended:
            actions += [self.peer_writes] * (3 if len(self.unread) < MOST_UNREAD else 0)
            actions += [self.peer_fin] * (2 if modern or not self.high else 0)
        if not self.started:
            return [*actions, self.write_dropped]
        return [*actions, *[self.write] * 3, *([] if self.high else [self.write_backlog] * 2)]

    def transfers(self) -> bool:
        return not self.closing

    def check_held(self) -> None:
        self.script.step(f"held {self.id}")

    # ---- Reading

    def peer_writes(self) -> None:
        data = self.script.some_bytes()
        self.script.step(f"peer_writes {self.id} {len(data)} | {data[0]}")
        self.unread += data
        self.catch_up()

    def peer_fin(self) -> None:
        self.script.step(f"peer_fin {self.id}")
        self.peer_ended = True
        self.catch_up()

    def read(self) -> None:
        if self.unread:
            self.script.step(f"data {self.owner} {self.id} | {self.unread}")
            self.unread = ""

    def catch_up(self) -> None:
        if not self.reading:
            return
        self.read()
        if not self.peer_ended:
            return
        self.reading = False
        if self.script.half_close:
            self.read_closed = True
            self.tell("CLOSE")
        elif self.high:
            self.closing = True
        else:
            self.tell("CLOSE")
            self.free()

    def peer_resets(self) -> None:
        self.script.step(f"peer_resets {self.id}")
        self.peer_gone = True
        if self.script.half_close:
            self.report_reset()
        else:
            # Here a hang-up is read even if the socket is paused.
            self.read()
            self.tell(*(["CLOSE"] if self.peer_ended else ["ERROR", RESET]))
        self.free()

    def report_reset(self) -> None:
        if not self.high or (self.reading and not self.read_closed):
            # The kernel has another word for a reset that follows a FIN.
            self.tell("ERROR", "Broken pipe" if self.peer_ended else RESET)
        elif not self.read_closed:
            # A write meets it, and the C core then names a later call's error.
            self.script.step(f"any_error {self.owner} {self.id}")
        if not self.read_closed:
            self.tell("CLOSE")

    # ---- Writing

    def send(self, low: bool, size: int | None = None) -> None:
        data = self.script.some_bytes()
        size = size or len(data)
        arguments = f"{self.id} {size} | {data[0]}"
        if low:
            self.script.step(f"write_low {arguments}")
        else:
            self.script.step(f"write {arguments}", "gives 0")
        # On an idle socket a low write counts as high.
        (self.low if low and self.high else self.high).append((data[0], size))

    def write_dropped(self) -> None:
        self.script.step(f"write {self.id} 1 | x", "gives 0")

    def write_backlog(self) -> None:
        # v1.4's C core can never close a socket after a direct write has been cut short.
        stuck = {"TREE_HEADERS", "PAUSE"} <= self.script.features and not self.script.half_close
        self.send(stuck or self.script.random.random() < 0.5, BACKLOG_BYTES)
        # The C core may not count the rest of a direct write as queued, and raise a low write.
        self.send(low=False)

    def write(self) -> None:
        random = self.script.random
        lows = [random.random() < 0.5 for _ in range(random.randint(1, 4))]
        if self.high:
            for low in lows:
                self.send(low)
            return
        # With nothing to hold them up, whether a high write overtakes a low one is a race.
        ordered = "ORDERED_WRITES" in self.script.features
        for low in [lows[0], *sorted(lows[1:])] if ordered else lows[:1]:
            self.send(low)
        if not self.unread and random.random() < 0.15:
            self.close(self.owner)
        self.peer_reads()

    def peer_reads(self) -> None:
        merged = groupby(self.high + self.low, key=lambda run: run[0])
        runs = [(letter, sum(size for _, size in group)) for letter, group in merged]
        summary = " ".join(f"{size}*{letter}" for letter, size in runs)
        total = sum(size for _, size in runs)
        self.script.step(f"peer_reads {self.id} {total}", f"peer reads {summary}")
        self.high, self.low = [], []
        if self.closing:
            if not self.script.half_close:
                self.tell("CLOSE")
            self.free()

    # ---- Ending

    def close(self, caller: int | None = None) -> None:
        if self.freed or not self.high:
            super().close(caller)
            return
        self.request("close", caller)
        self.closing = True
        if self.script.half_close and not self.read_closed:
            self.read_closed = True
            self.tell("CLOSE")

    def free(self) -> None:
        super().free()
        self.await_descriptor_closed()
        if not self.peer_gone:
            most = BACKLOG_BYTES if self.high else 0
            self.script.step(f"peer_reads_to_end {self.id} {most}", RESET if self.unread else "EOF")
            self.script.step(f"peer_closes {self.id}")
