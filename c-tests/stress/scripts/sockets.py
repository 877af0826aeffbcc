"""Random socket scripts, for players/socket_player.c."""

from __future__ import annotations

from .socket_model import Listener, Socket, Stream, Udp
from .transcript import SCRIPT, Transcript, event_line

ACTIONS = 300
# Few, so that each lives through many actions.
OPEN_AT_ONCE = 4


def socket_script(seed: int, features: frozenset[str]) -> Transcript:
    script = Transcript(seed, features)
    table: list[Socket] = []
    for _ in range(ACTIONS):
        live = [socket for socket in table if not socket.freed]
        if len(live) < script.random.randint(1, OPEN_AT_ONCE):
            _open(script, table)
        else:
            socket = script.random.choice(table if script.random.random() < 0.1 else live)
            script.random.choice(socket.actions())()
        script.step("quiet")
    return script


def _open(script: Transcript, table: list[Socket]) -> None:
    kind = script.random.choice(["connect", "connect", "connect", "listen", "udp", "refused"])
    if kind == "listen":
        Listener(script, table)
    elif kind == "udp":
        Udp(script, table)
    elif kind == "connect":
        script.step("connect", f"id {Stream(script, table, SCRIPT, started=True).id}")
    else:
        caller, socket_id = script.anyone(), script.new_id()
        error = event_line(caller, "ERROR", socket_id, text="Connection refused")
        script.step(f"connect_refused {socket_id} {caller}", error)
