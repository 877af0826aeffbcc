"""skynet-top, on a pipe and on a terminal."""

from __future__ import annotations

import os
import re
import select
import socket
import struct
import subprocess
import termios
import threading
from fcntl import ioctl
from http.server import BaseHTTPRequestHandler, HTTPServer

from metrics_cases import ODD_KIND, ODD_SCRIPT
from rig import expect
from scraper import Watched
from stage import as_number

from testkit import Outcome, free_ports, run_node
from testkit.node import DEFAULT_TIMEOUT


def top_command(stage, *arguments: object) -> list[str]:
    program = stage.rig.executable.parents[1] / "skynet-top"
    return [str(program), "--interval", "0.1", *map(str, arguments)]


def run_top(stage, *arguments: object) -> Outcome:
    return run_node(top_command(stage, *arguments), stage.folder)


def serve(stage, status: int, page: bytes) -> int:
    """Returns the port of a server that is not a node."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 %d X\r\n\r\n%s" % (status, page))

    server = stage.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever).start()
    stage.callback(server.shutdown)
    return server.server_port


class Terminal:
    """skynet-top on a pseudo-terminal."""

    def __init__(self, stage, port: int) -> None:
        self._master, self.device = os.openpty()
        for descriptor in (self._master, self.device):
            stage.callback(os.close, descriptor)
        ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        self.first_modes = termios.tcgetattr(self.device)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        process = subprocess.Popen(top_command(stage, port), start_new_session=True, **streams)
        self.process = stage.enter_context(process)
        stage.callback(process.kill)

    def wait_for(self, word: bytes) -> None:
        shown = b""
        while word not in shown:
            ready = select.select([self._master], [], [], DEFAULT_TIMEOUT)[0]
            assert ready and len(shown) < 50_000, f"{word!r} is not in {shown[:2000]!r}"
            shown += os.read(self._master, 4096)

    def press(self, key: bytes) -> None:
        os.write(self._master, key)


def test_a_pipe_gets_one_plain_table_with_the_stuck_service_first(stage):
    node = Watched(stage, stall_threshold="0.1")
    stuck = node.launch(f"snlua {ODD_SCRIPT}")
    node.stick("blocked", stuck)
    node.ask(f"send {as_number(stuck)} 42")
    node.wait_for(f"stall: {stuck}")
    for address in (node.port, f"127.0.0.1:{node.port}"):
        outcome = run_top(stage, address)
        first_row = rf"KIND\n{stuck} +\S+ +\S+ +42 .* \d+s blocked +{re.escape(ODD_KIND)}\n"
        expect(outcome, 0, stdout=rf"(?s)Services  3, .* 42 waiting.* 1 of 4 busy.*{first_row}")
        assert "\x1b" not in outcome.stdout


def test_each_sort_key(stage):
    keys = {
        "cpu": "cpu_ratio",
        "rate": "message_rate",
        "depth": "mailbox_messages",
        "memory": "c_memory_bytes",
    }
    page = "".join(f'skynet_top_{name}{{service=":{key}"}} 1\n' for key, name in keys.items())
    port = serve(stage, 200, f"skynet_workers 1\n{page}".encode())
    for key in keys:
        expect(run_top(stage, "--sort", key, port), 0, stdout=f"KIND\n:{key} ")


def test_no_escape_sequence_in_a_label_is_passed_on(stage):
    label = "\x1b]0;title\x07\u009b2J\u202e登录\\n"
    page = f'skynet_workers 1\nskynet_top_cpu_ratio{{service="{label}",kind="{label}"}} 1\n'
    outcome = run_top(stage, serve(stage, 200, page.encode()))
    expect(outcome, 0, stdout=re.escape(r"\u{1b}]0;title\u{7}\u{9b}2J\u{202e}登录\n"))
    assert outcome.stdout.replace("\n", "").isprintable()


def test_an_endpoint_that_is_away_or_is_something_else(stage):
    (closed,) = free_ports(1)
    silent = stage.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    for port, cause in (
        (closed, "Connection refused"),
        (silent, "time"),
        (serve(stage, 404, b""), "HTTP status 404"),
        (serve(stage, 200, b"node_load1 0.5\n"), "not a skynet node"),
    ):
        expect(run_top(stage, port), 1, stderr=f"Can't read 127.0.0.1:{port}: .*{cause}")


def test_bad_arguments(stage):
    for arguments, cause in (
        (["--sort", "size"], "cpu, rate, depth, memory"),
        (["--interval", "0"], "from 0.1"),
        (["70000"], "HOST:PORT"),
        (["--colour"], "--colour"),
    ):
        expect(run_top(stage, *arguments), 2, stderr=cause)
    expect(run_top(stage, "--help"), 0, stdout="127.0.0.1:9100")


def test_a_terminal_follows_the_node_and_is_restored(stage):
    (port,) = free_ports(1)
    for key in (b"q", b"\x03"):
        terminal = Terminal(stage, port)
        terminal.wait_for(b"refused")
        troupe = stage.troupe(metrics=port, stall_threshold="0.1")
        troupe.stick("blocked")
        terminal.wait_for(b"blocked")
        troupe.node.stop()
        terminal.wait_for(b"Can't")
        terminal.press(key)
        terminal.wait_for(b"\x1b[?1049l")  # leaves the alternate screen
        assert terminal.process.wait(DEFAULT_TIMEOUT) == 0
        assert termios.tcgetattr(terminal.device) == terminal.first_modes
