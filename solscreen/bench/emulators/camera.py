"""A phone's camera app: a still at /shot.jpg and an MJPEG stream at /video."""

import io
import select
import socket
from typing import Literal

from PIL import Image

from solscreen.bench.emulators.emulator import Emulator
from solscreen.bench.emulators.world import World

_FRAME_S = 0.2
_STREAM = "multipart/x-mixed-replace; boundary=frame"


class CameraEmulator(Emulator):
    """Each frame counts as a command, named by its path.

    A stall freezes it and a power loss makes it vanish, until `mode` is set to "live" again.
    """

    scheme = "http"

    def __init__(self, world: World, seed: int = 0) -> None:
        super().__init__(world, seed)
        self.mode: Literal["live", "frozen", "black", "vanished"] = "live"
        self._frame = b""

    def _power_up(self) -> None:
        self.mode = "vanished"

    def _stall(self) -> None:
        self.mode = "frozen"

    def _answer(self, command: str) -> bytes:
        if self.mode == "vanished":
            return b""
        if self.mode == "live" or not self._frame:
            self._frame = self.world.photograph()
        if self.mode != "black":
            return self._frame
        # Sensor noise makes no two dark frames alike, so they do not pass for a frozen one.
        size = Image.open(io.BytesIO(self._frame)).size
        noise = Image.frombytes("L", size, self._random.randbytes(size[0] * size[1]))
        file = io.BytesIO()
        noise.point(lambda level: level // 32).convert("RGB").save(file, "JPEG")
        return file.getvalue()

    def _garble(self, reply: bytes) -> bytes:
        return reply[: len(reply) // 2]

    def _serve(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as request:
            words = request.readline().decode("latin-1").split()
            while request.readline().strip():
                pass
        path = words[1].partition("?")[0] if len(words) == 3 else ""
        if path == "/shot.jpg":
            if frame := self.handle(path):
                connection.sendall(_part("HTTP/1.0 200 OK", frame))
        elif path == "/video":
            head = f"HTTP/1.0 200 OK\r\nContent-Type: {_STREAM}\r\n\r\n".encode()
            while frame := self.handle(path):
                connection.sendall(head + _part("--frame", frame) + b"\r\n")
                head = b""
                if select.select([connection], [], [], _FRAME_S)[0]:  # The client has left.
                    return
        else:
            connection.sendall(b"HTTP/1.0 404 Not Found\r\nContent-Length: 0\r\n\r\n")


def _part(first_line: str, jpeg: bytes) -> bytes:
    head = f"{first_line}\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
    return head.encode() + jpeg
