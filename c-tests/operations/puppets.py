"""A node of puppets (puppet.c), which do as the test says."""

import http.client
import itertools
import os
import re
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from testkit.process import PATIENCE, eventually, run

# The sender of every order: NOBODY of support/scenario.h.
SENDER = ":01fffff0"
AS_PID_1 = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]
MIB = 1 << 20
# A quote, a backslash, GBK, a terminal's escape sequence, and the format's own punctuation.
ODD_SCRIPT = os.fsdecode(b'a"b\\c\xb5\xc7\x1b[2J},=#')
ODD_KIND = r'snlua a"b\\c\xb5\xc7\u{1b}[2J},=#'


def as_number(address):
    return int(address.lstrip(":"), 16)


def require_pid_namespaces():
    if run([*AS_PID_1, "true"]).status != 0:
        pytest.skip("unshare may not make a PID namespace here")


def start(nodes, prefix=(), env=None, **settings):
    if not (nodes.folder / "puppet.so").exists():
        nodes.install(Path(__file__).with_name("puppet.c"))
    return nodes.start(prefix, env, **{"bootstrap": "puppet first", "thread": 4, **settings})


class Page:
    """What /metrics says. Names are given without `skynet_`."""

    def __init__(self, text):
        self.text = text
        # The parser would add the ending that a counter lacks.
        assert not re.search(r"(?m)^# TYPE \w+(?<!_total) counter$", text)
        families = text_string_to_metric_families(text)
        self.samples = [sample for family in families for sample in family.samples]

    def values(self, metric, **labels):
        named = (sample for sample in self.samples if sample.name == f"skynet_{metric}")
        return [sample.value for sample in named if labels.items() <= sample.labels.items()]

    def __call__(self, metric, **labels):
        """The sum of the series that have those labels."""
        values = self.values(metric, **labels)
        assert values, f"no {metric} {labels} in:\n{self.text}"
        return sum(values)


class Puppets:
    """Each is known by its address, and orders go to `first` by default."""

    def __init__(self, nodes, prefix=(), env=None, **settings):
        self.node = start(nodes, prefix, env, **settings)
        self.wait_for, self.signal = self.node.wait_for, self.node.process.send_signal
        self.port = settings.get("metrics")
        self._sessions = itertools.count(1)
        self.first, self.own_pid = self.wait_for(r"^ready (\S+) as process (\d+)$").groups()

    def tell(self, order, to=None):
        """Returns the order's session, without waiting."""
        session = next(self._sessions)
        self.node.write(f"{as_number(to or self.first)} {session} {order}\n")
        return session

    def ask(self, order, to=None):
        return self.wait_for(rf"^done {self.tell(order, to)} (.*)$")[1]

    def command(self, line, to=None):
        return self.ask(f"command {line}", to)

    def launch(self, line="puppet"):
        address = self.command(f"LAUNCH {line}").lower()
        assert address.startswith(":"), f"cannot launch {line!r}"
        return address

    def stick(self, how, to=None):
        """Keeps a puppet `computing` or `blocked` until `release`. Returns the session."""
        session = self.tell(f"stick {how}", to)
        self.wait_for(f"^stuck {session}$")
        return session

    def release(self):
        self.node.write("release\n")

    def finish(self):
        """Ends the node with ABORT, and returns all of its output."""
        self.tell("command ABORT")
        return self.node.wait().expect(0).stdout

    def request(self, method, path):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)) as client:
            client.request(method, path)
            response = client.getresponse()
            return response.status, response.read()

    def scrape(self):
        status, body = self.request("GET", "/metrics")
        assert status == 200, (status, body)
        return Page(body.decode())

    def scrape_until(self, holds, claim):
        return eventually(lambda: holds(page := self.scrape()) and page, claim)
