"""A node with metrics, and what its endpoint says."""

from __future__ import annotations

import http.client
import json
import re
from collections.abc import Callable
from contextlib import closing

from stage import Stage, Troupe, eventually

from testkit import Setting, free_ports
from testkit.node import DEFAULT_TIMEOUT

_SAMPLE = re.compile(r"^skynet_(\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)
_LABEL = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*")')


class Page:
    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [
            (name, {key: json.loads(text) for key, text in _LABEL.findall(labels)}, float(value))
            for name, labels, value in _SAMPLE.findall(text)
        ]

    def values(self, metric: str, **wanted: str) -> list[float]:
        return [
            value
            for name, labels, value in self.samples
            if name == metric and wanted.items() <= labels.items()
        ]

    def __call__(self, metric: str, **wanted: str) -> float:
        """The sum of the series that have those labels."""
        values = self.values(metric, **wanted)
        assert values, f"no {metric} {wanted} in:\n{self.text}"
        return sum(values)


class Watched(Troupe):
    def __init__(self, stage: Stage, **settings: Setting) -> None:
        (self.port,) = free_ports(1)
        super().__init__(stage.start(metrics=self.port, **settings))

    def request(self, method: str, path: str) -> tuple[int, bytes]:
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEFAULT_TIMEOUT)
        with closing(client):
            client.request(method, path)
            response = client.getresponse()
            return response.status, response.read()

    def scrape(self) -> Page:
        status, body = self.request("GET", "/metrics")
        assert status == 200, (status, body)
        return Page(body.decode())

    def scrape_until(self, holds: Callable[[Page], object], claim: str) -> Page:
        return eventually(lambda: holds(page := self.scrape()) and page, claim)
