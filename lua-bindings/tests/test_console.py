"""Every command of the tree's debug console, on the node of its main example."""

import re

from transcript import FUNCTION_NAME, PEER_PORT, POINTER, apply_masks
from workspace import on_each_core

from testkit.loopback import connect, read_to_end, read_until
from testkit.process import eventually

# Old consoles do not mark the end of a reply, so each command is followed by one that cannot work.
END_COMMAND = b"inject :1 end-of-reply\n"
END_REPLY = b"Can't open end-of-reply\n"
NOTHING = r"\A(OK\n)?\Z"
ADDRESS = (r":0[0-9a-f]{7}\b", ":ADDRESS")
FIGURES = (r" *\b\d[\d.e+-]*", "N")


class Console:
    """A console session that records each reply."""

    def __init__(self, workspace, connection):
        source = (workspace.tree / "service" / "debug_console.lua").read_text()
        self.commands = set(re.findall(r"function COMMANDX?\.(\w+)", source))
        self.untried = set(self.commands)
        self.transcript = []
        self.connection = connection
        read_until(connection, b"Welcome to skynet console\n")

    def ask(self, line):
        self.connection.sendall(f"{line}\n".encode() + END_COMMAND)
        reply = read_until(self.connection, END_REPLY).split(END_REPLY)[0].decode()
        return reply.replace("<CMD OK>\n", "")

    def check(self, line, expected, masks=()):
        """Runs the command if this release has it. `expected` is a regular expression."""
        command = line.split()[0]
        if command not in self.commands:
            return ""
        self.untried.discard(command)
        reply = self.ask(line)
        assert "<CMD Error>" not in reply, f"{line}: {reply}"
        assert re.search(expected, reply, re.MULTILINE), f"{line}: no /{expected}/ in: {reply}"
        lines = apply_masks(
            reply.splitlines(), [ADDRESS, POINTER, FUNCTION_NAME, PEER_PORT, *masks]
        )
        self.transcript += [f"{command}: {text}" for text in sorted(lines)]
        return reply

    def launch(self, line):
        return self.check(line, r"^:\w{8}\t").split("\t")[0]

    def await_gone(self, address):
        """Waits until a call to the service raises in skynet.lua."""
        eventually(lambda: "skynet.lua" in self.ask(f"info {address}"), f"{address} is gone")


def try_reports(console):
    console.check("help", "^list\tList all")
    console.check("list", "snlua watchdog", [(r"debug_console \d+", "debug_console")])
    console.check("service", "^protoloader\t")
    console.check("stat", "mqlen:0", [FIGURES])
    console.check("mem", r"Kb \(snlua simpledb\)", [FIGURES])
    console.check("gc", r"Kb \(snlua simpledb\)", [FIGURES])
    console.check("netstat", "type:LISTEN", [FIGURES, (r"\t[rw]time:\w+|(?<=N)K", "")])
    console.check("shrtbl", "total", [FIGURES])
    console.check("clearcache", NOTHING)
    console.check("setenv colour blue", NOTHING)
    console.check("getenv colour", "^colour\tblue$")


def try_memory(console, workspace):
    figure = "[1-9]" if "JEMALLOC" in workspace.core.features else "0"
    # Which services hold C memory at a given moment depends on the core's own structures.
    has_total = workspace.mentions("service/debug_console.lua", "memory.total")
    console.check("cmem", rf"^total\t{figure}" if has_total else "", [(r"^:.*", ""), FIGURES])
    console.check("jmem", rf"^stats.allocated\t *{figure}", [FIGURES])
    console.check("profactive", "heap profilling is deactive")
    console.check("dumpheap", NOTHING)


def try_on_a_service(console, node):
    puppet = console.launch("start puppet")
    console.check(f"inject {puppet} support/injected.lua", "^done$")
    console.check(f"info {puppet}", "^injected$")
    console.check(f"dbgcmd {puppet} INFO", "^injected$")
    console.check(f"ping {puppet}", r"^\d+$", [FIGURES])
    console.check(f"trace {puppet} lua on", NOTHING)
    console.check(f'call {puppet} "echo", "twice", 2', r"^1\ttwice\n2\t2$")
    tasks = console.check(f"task {puppet}", "puppet.lua")
    console.check(f"uniqtask {puppet}", "puppet.lua")
    for thread in re.findall(r"^thread: (0x\w+)", tasks, re.MULTILINE)[:1]:
        console.check(f"killtask {puppet} {thread}", NOTHING)

    console.check(f"signal {puppet} 1", NOTHING)
    node.wait_for(rf"^\[{puppet}\] Current Memory")
    console.check(f"exit {puppet}", NOTHING)
    console.await_gone(puppet)
    server = console.launch("snax pingserver")
    console.check(f"kill {server}", f"^{server}\t")
    console.await_gone(server)


def try_message_log(console, workspace):
    puppet = console.launch("log puppet")
    console.check(f"logoff {puppet}", NOTHING)
    file = workspace.folder / f"{puppet[1:]}.log"
    assert file.read_text().startswith("open time: "), file.read_text()
    file.unlink()
    console.check(f"logon {puppet}", NOTHING)
    console.ask(f"info {puppet}")
    console.ask(f"logoff {puppet}")
    masks = [(r"time: \d+.*", "time: TIME"), (r"^:\w{8} (\d+) \d+ \d+", r":SOURCE \1 SESSION TIME")]
    logged = apply_masks(file.read_text().splitlines(), masks)
    assert ":SOURCE 9 SESSION TIME 24494e464f" in logged, logged
    console.transcript += logged


def try_debugger(console):
    """Takes over the connection, so it comes last."""
    puppet = console.launch("start puppet")
    console.untried.discard("debug")
    # This command takes an address only as a number within the node.
    console.connection.sendall(f"debug {puppet[3:]}\n".encode())
    read_until(console.connection, f"{puppet}>".encode())
    console.connection.sendall(b"print(6 * 7 .. '!')\n")
    read_until(console.connection, b"42!")
    console.connection.sendall(b"cont\n")
    read_until(console.connection, b"OK")


@on_each_core
def test_every_command(workspace):
    paths = "./service/?.lua;./test/?.lua;./examples/?.lua;./support/?.lua"
    node = workspace.start_example(
        "config", luaservice=paths, lua_path="./lualib/?.lua;./support/?.lua"
    )
    node.wait_for(r"Watchdog listen on[\s\S]*KILL self")
    console = Console(workspace, workspace.enter_context(connect(workspace.ports[8000])))
    try_reports(console)
    try_memory(console, workspace)
    try_on_a_service(console, node)
    try_message_log(console, workspace)
    try_debugger(console)
    assert not console.untried, f"no check for the commands {sorted(console.untried)}"
    with connect(workspace.ports[8000]) as connection:
        connection.sendall(b"GET /service HTTP/1.0\r\n\r\n")
        assert b"protoloader" in read_to_end(connection), "no reply over HTTP"
    return console.transcript
