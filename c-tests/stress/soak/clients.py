"""A round of echo clients. All are connected at once, and each checks every byte that it gets."""

import random
import selectors
import socket
from collections import Counter
from contextlib import ExitStack

from testkit.loopback import reset_on_close
from testkit.process import PATIENCE

# How each client behaves, and how common that is.
KINDS = {"plain": 50, "half-close": 25, "reset": 20, "reset at once": 4.7, "slow reader": 0.3}
LONGEST_MESSAGE = 4096
# Linux buffers up to 4 MiB on the sender's side, so the longer of these back up in the node.
LONGEST_SLOW_MESSAGE = 6 << 20
SLOW_READ = 16 << 10


class Client:
    """Sends its message and reads the echo. A slow reader starts only when it has sent it all."""

    def __init__(self, kind: str, message: memoryview, connection: socket.socket) -> None:
        self.kind, self.connection = kind, connection
        self.unsent = self.awaited = message
        self._leaves_with = len(message) // 2 if kind == "reset" else 0
        self._half_closes = kind in ("half-close", "slow reader")

    def interest(self) -> int:
        writing = selectors.EVENT_WRITE if self.unsent else 0
        return writing if writing and self.kind == "slow reader" else writing | selectors.EVENT_READ

    def write(self, most: int = LONGEST_SLOW_MESSAGE) -> None:
        self.unsent = self.unsent[self.connection.send(self.unsent[:most]) :]
        if not self.unsent and self._half_closes:
            self.connection.shutdown(socket.SHUT_WR)

    def read(self) -> bool:
        """True when the client is done."""
        size = SLOW_READ if self.kind == "slow reader" else LONGEST_MESSAGE // 4
        data = self.connection.recv(size)
        if not data:
            assert not self.awaited, f"a {self.kind} client lost {len(self.awaited)} bytes"
            return True
        assert data == bytes(self.awaited[: len(data)]), f"a {self.kind} client got wrong bytes"
        self.awaited = self.awaited[len(data) :]
        return not self._half_closes and len(self.awaited) <= self._leaves_with


def run_clients(port: int, count: int, chance: random.Random) -> Counter[str]:
    """Returns how many clients of each kind there were."""
    noise = memoryview(chance.randbytes(2 * LONGEST_SLOW_MESSAGE))
    kinds = chance.choices(list(KINDS), list(KINDS.values()), k=count)
    clients = []
    with ExitStack() as stack:
        for kind in kinds:
            connection = stack.enter_context(socket.socket())
            connection.settimeout(PATIENCE)
            if kind == "slow reader":
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * SLOW_READ)
            if kind.startswith("reset"):
                reset_on_close(connection)
            connection.connect(("127.0.0.1", port))
            if kind == "reset at once":
                connection.close()
                continue
            longest = LONGEST_SLOW_MESSAGE if kind == "slow reader" else LONGEST_MESSAGE
            start = chance.randrange(LONGEST_SLOW_MESSAGE)
            clients.append(Client(kind, noise[start:][: chance.randint(2, longest)], connection))
            clients[-1].write(1)
        # An echo from each shows that the node holds them all at the same time.
        for client in clients:
            client.read()
        _exchange(clients)
    return Counter(kinds)


def _exchange(clients: list[Client]) -> None:
    with selectors.DefaultSelector() as selector:
        for client in clients:
            client.connection.setblocking(False)
            selector.register(client.connection, client.interest(), client)
        while selector.get_map():
            ready = selector.select(PATIENCE)
            assert ready, f"{len(selector.get_map())} clients wait for an echo that does not come"
            for key, events in ready:
                client = key.data
                if events & selectors.EVENT_WRITE:
                    client.write()
                    selector.modify(client.connection, client.interest(), client)
                if events & selectors.EVENT_READ and client.read():
                    selector.unregister(client.connection)
                    client.connection.close()
