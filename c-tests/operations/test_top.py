"""skynet-top, on a pipe and on a terminal."""

import os
import re
import select
import subprocess
import termios
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from puppets import ODD_KIND, ODD_SCRIPT, Puppets, as_number

from testkit.loopback import free_ports, listen
from testkit.process import PATIENCE, run

pytestmark = pytest.mark.native


def top_command(nodes, *arguments):
    program = nodes.core.executable.parents[1] / "skynet-top"
    return [str(program), "--interval", "0.1", *map(str, arguments)]


def run_top(nodes, *arguments):
    return run(top_command(nodes, *arguments))


def serve(nodes, status, page):
    """Returns the port of a server that is not a node."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 %d X\r\n\r\n%s" % (status, page))

    server = nodes.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever).start()
    nodes.callback(server.shutdown)
    return server.server_port


class Terminal:
    """skynet-top on a pseudo-terminal."""

    def __init__(self, nodes, port):
        self._master, self.device = os.openpty()
        for descriptor in (self._master, self.device):
            nodes.callback(os.close, descriptor)
        termios.tcsetwinsize(self.device, (24, 100))
        self.first_modes = termios.tcgetattr(self.device)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        process = subprocess.Popen(top_command(nodes, port), start_new_session=True, **streams)
        self.process = nodes.enter_context(process)
        nodes.callback(process.kill)

    def wait_for(self, word):
        shown = b""
        while word not in shown:
            ready = select.select([self._master], [], [], PATIENCE)[0]
            assert ready and len(shown) < 50_000, f"{word!r} is not in {shown[:2000]!r}"
            shown += os.read(self._master, 4096)

    def press(self, key):
        os.write(self._master, key)


def test_a_pipe_gets_one_plain_table_with_the_stuck_service_first(nodes):
    node = Puppets(nodes, metrics=free_ports(1)[0], stall_threshold="0.1")
    stuck = node.launch(f"snlua {ODD_SCRIPT}")
    node.stick("blocked", stuck)
    node.ask(f"send {as_number(stuck)} 42")
    node.wait_for(f"stall: {stuck}")
    for address in (node.port, f"127.0.0.1:{node.port}"):
        outcome = run_top(nodes, address)
        first_row = rf"KIND\n{stuck} +\S+ +\S+ +42 .* \d+s blocked +{re.escape(ODD_KIND)}\n"
        outcome.expect(0, stdout=rf"(?s)Services  3, .* 42 waiting.* 1 of 4 busy.*{first_row}")
        assert "\x1b" not in outcome.stdout


def test_each_sort_key(nodes):
    keys = {
        "cpu": "cpu_ratio",
        "rate": "message_rate",
        "depth": "mailbox_messages",
        "memory": "c_memory_bytes",
    }
    page = "".join(f'skynet_top_{name}{{service=":{key}"}} 1\n' for key, name in keys.items())
    port = serve(nodes, 200, f"skynet_workers 1\n{page}".encode())
    for key in keys:
        run_top(nodes, "--sort", key, port).expect(0, stdout=f"KIND\n:{key} ")


def test_no_escape_sequence_in_a_label_is_passed_on(nodes):
    label = "\x1b]0;title\x07\u009b2J\u202e登录\\n"
    page = f'skynet_workers 1\nskynet_top_cpu_ratio{{service="{label}",kind="{label}"}} 1\n'
    outcome = run_top(nodes, serve(nodes, 200, page.encode()))
    outcome.expect(0, stdout=re.escape(r"\u{1b}]0;title\u{7}\u{9b}2J\u{202e}登录\n"))
    assert outcome.stdout.replace("\n", "").isprintable()


@pytest.mark.slow
def test_an_endpoint_that_is_away_or_is_something_else(nodes):
    (closed,) = free_ports(1)
    server, silent = listen()
    nodes.enter_context(server)
    for port, cause in (
        (closed, "Connection refused"),
        (silent, "time"),
        (serve(nodes, 404, b""), "HTTP status 404"),
        (serve(nodes, 200, b"node_load1 0.5\n"), "not a skynet node"),
    ):
        run_top(nodes, port).expect(1, stderr=f"Can't read 127.0.0.1:{port}: .*{cause}")


def test_bad_arguments(nodes):
    for arguments, cause in (
        (["--sort", "size"], "cpu, rate, depth, memory"),
        (["--interval", "0"], "from 0.1"),
        (["70000"], "HOST:PORT"),
        (["--colour"], "--colour"),
    ):
        run_top(nodes, *arguments).expect(2, stderr=cause)
    run_top(nodes, "--help").expect(0, stdout="127.0.0.1:9100")


def test_a_terminal_follows_the_node_and_is_restored(nodes):
    (port,) = free_ports(1)
    for key in (b"q", b"\x03"):
        terminal = Terminal(nodes, port)
        terminal.wait_for(b"refused")
        puppets = Puppets(nodes, metrics=port, stall_threshold="0.1")
        puppets.stick("blocked")
        terminal.wait_for(b"blocked")
        puppets.node.stop()
        terminal.wait_for(b"Can't")
        terminal.press(key)
        terminal.wait_for(b"\x1b[?1049l")  # leaves the alternate screen
        assert terminal.process.wait(PATIENCE) == 0
        assert termios.tcgetattr(terminal.device) == terminal.first_modes
