"""A TCP server on a free loopback port."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

HOST = "127.0.0.1"


class LoopbackServer:
    """Serves each connection in a thread of its own, from now until `close`."""

    def __init__(self, serve: Callable[[socket.socket], None]) -> None:
        self._serve = serve
        self._listener = socket.create_server((HOST, 0))
        self._connections: set[socket.socket] = set()
        self._closing = False
        self.port: int = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def hang_up(self) -> None:
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if not self._closing:
            self._closing = True
            with suppress(OSError):
                socket.create_connection((HOST, self.port)).close()  # Wakes the acceptor.
            self._acceptor.join()
            self.hang_up()

    def _accept(self) -> None:
        with self._listener:
            while not self._closing:
                connection, _ = self._listener.accept()
                self._connections.add(connection)
                threading.Thread(target=self._attend, args=[connection], daemon=True).start()

    def _attend(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):  # A client may die at any moment.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._serve(connection)
        self._connections.discard(connection)
