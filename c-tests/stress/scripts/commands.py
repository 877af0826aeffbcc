"""Random scripts of commands and sends, for players/command_player.c.

They keep to what skynet defines. The generator follows who is alive and who has which name only so
that a dead service never acts; what each step gives is left to the cores.
"""

from __future__ import annotations

import random

BATCHES = 60
MOST_ALIVE = 6
NAMES = [".a", ".b", ".c", ".A", ".a.b", ".a_name_of_more_than_sixteen_bytes"]
KEYS = ["k1", "k2", "k3", "k4", "K1"]
NOBODY = ":1fffff0"
DONTCOPY, ALLOCSESSION = 0x10000, 0x20000
# Not 6, whose payload the trace would read as a socket event.
TYPES = [0, 1, 3, 7, 10, 234]
TYPE_EXIT = 99


class CommandScript:
    def __init__(self, seed: int, features: frozenset[str]) -> None:
        self.steps: list[str] = []
        self._random = random.Random(seed)
        self._features = features
        self._launched = 0
        self._alive: list[int] = []
        self._names: dict[str, int] = {}
        self._keys_set: set[str] = set()
        self._launch()
        actions = [self._launch, self._register, self._name, self._environment, self._look_up]
        actions += [self._send, self._send, self._send, self._other_command]
        for _ in range(BATCHES):
            for _ in range(self._random.randint(1, 8)):
                self._random.choice(actions)()
            # Last in the batch, because skynet does not say how soon the bounces come.
            if len(self._alive) > 1 and self._random.random() < 0.4:
                self._death()
            self.steps.append("settle")
            if self._random.random() < 0.1:
                self._timers()

    def _anyone_alive(self) -> int:
        return self._random.choice(self._alive)

    def _address(self) -> str:
        anyone = f"@{self._random.randrange(self._launched)}"
        alive = f"@{self._anyone_alive()}"
        return self._random.choice([alive, alive, anyone, self._random.choice(NAMES), NOBODY])

    def _command(self, text: str, caller: int | None = None) -> None:
        self.steps.append(f"command {self._anyone_alive() if caller is None else caller} | {text}")

    def _launch(self) -> None:
        if len(self._alive) < MOST_ALIVE:
            self.steps.append("launch")
            self._alive.append(self._launched)
            self._launched += 1

    def _register(self) -> None:
        caller, name = self._anyone_alive(), self._random.choice([*NAMES, "global", ""])
        self._command(f"REG {name}", caller)
        if name in NAMES:
            self._names.setdefault(name, caller)

    def _name(self) -> None:
        target, name = self._anyone_alive(), self._random.choice([*NAMES, "global"])
        self._command(f"NAME {name} @{target}")
        if name in NAMES:
            self._names.setdefault(name, target)

    def _environment(self) -> None:
        key = self._random.choice(KEYS)
        # Setting a key twice aborts the C core.
        if key not in self._keys_set and self._random.random() < 0.3:
            self._keys_set.add(key)
            self._command(f"SETENV {key} {self._random.choice(['', '1', 'two words', ' x '])}")
        else:
            self._command(f"{self._random.choice(['GETENV', 'GETENV', 'SETENV'])} {key}")

    def _look_up(self) -> None:
        address = self._random.choice([self._address(), "global"])
        self.steps.append(f"query {self._anyone_alive()} | {address}")
        self._command(f"QUERY {address}")

    def _send(self, to: str | None = None) -> None:
        choice = self._random.choice
        tags = choice([0, DONTCOPY]) | choice([0, ALLOCSESSION])
        session = 0 if tags & ALLOCSESSION else choice([0, 1, 77, -5, 2**31 - 1])
        numbers = (
            f"{self._anyone_alive()} {choice(TYPES) | tags} {session} {choice([-1, 0, 1, 26])}"
        )
        self.steps.append(
            f"{choice(['send', 'send', 'redirect'])} {numbers} | {to or self._address()}"
        )

    def _other_command(self) -> None:
        choice = self._random.choice
        commands = ["REG", "MONITOR", f"MONITOR {self._address()}", "TIMEOUT 0", "TIMEOUT -1"]
        commands += [f"SIGNAL @{self._anyone_alive()}{choice(['', ' 1', ' 0x10', ' 010'])}"]
        commands += [f"KILL {choice([NOBODY, '.unknown', 'global'])}", "reg .a", "NOTHING x"]
        commands += [f"LOGON {self._address()}", f"LOGOFF {self._address()}", "NAME .a 12"]
        if "STAT" in self._features:
            commands += [f"STAT {figure}" for figure in ("mqlen", "message", "endless", "other")]
        self._command(choice(commands))
        self.steps.append(
            choice(["new_session {}", "log {} | a line"]).format(self._anyone_alive())
        )

    def _death(self) -> None:
        victim = self._anyone_alive()
        names = [name for name, owner in self._names.items() if owner == victim]
        address = self._random.choice([f"@{victim}", *names])
        exits = self._random.random() < 0.5
        self._alive.remove(victim)
        if exits:
            self.steps.append(f"send {self._anyone_alive()} {TYPE_EXIT} 0 -1 | {address}")
        for _ in range(self._random.randrange(4)):
            self._send(address)
        if not exits:
            self._command(f"KILL {address}")
        self.steps.append(f"await_release {victim}")
        for name in names:
            del self._names[name]

    def _timers(self) -> None:
        """Rising delays, so that the order does not depend on a tick between two commands."""
        caller = self._anyone_alive()
        delays = sorted(self._random.choices(range(3), k=3))
        for delay in delays:
            self._command(f"TIMEOUT {delay}", caller)
        self.steps += [f"await_mail {caller}"] * len(delays)
