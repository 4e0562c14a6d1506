"""A USB webcam through OpenCV. It has not met hardware."""

import re
import sys
import time
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import Any

from pydantic import Field, model_validator

from solscreen.bench.context import Context
from solscreen.bench.devices import DeviceError
from solscreen.bench.drivers.blocking import within
from solscreen.bench.drivers.image_bytes import describe_size, encode_jpeg
from solscreen.titration.protocol import Frozen

_SYSFS = Path("/sys/class/video4linux")
_BACKENDS = {"linux": "CAP_V4L2", "win32": "CAP_DSHOW", "darwin": "CAP_AVFOUNDATION"}
_LEAST_WARM_UP_FRAMES = 5


class UsbCamera:
    """Opened anew for each photograph, so that no queue can hold a frame from the past."""

    class Settings(Frozen):
        device: str = Field("", description="The camera's identity, as `bench check` lists it.")
        width_px: int = Field(1280, ge=160, le=8192, description="The picture's width.")
        height_px: int = Field(720, ge=120, le=8192, description="The picture's height.")
        warm_up_s: float = Field(
            2, ge=0, le=30, description="Time for exposure and focus to settle, each photograph."
        )
        timeout_s: float = Field(20, gt=0, le=300, description="The longest one photograph takes.")

        @model_validator(mode="after")
        def _time_to_warm_up(self) -> "UsbCamera.Settings":
            if self.timeout_s <= self.warm_up_s:
                raise ValueError("timeout_s must be longer than warm_up_s")
            return self

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        self._context = context

    def check(self) -> str:
        return f"USB camera {self._settings.device}, {describe_size(self.capture())}"

    def capture(self) -> bytes:
        import cv2

        try:
            return within(self._settings.timeout_s, self._context.clock, self._photograph)
        except TimeoutError:
            raise self._fault(
                f"gave no picture within {self._settings.timeout_s:g} s."
                " Unplug it and plug it into the same port again."
            ) from None
        except (cv2.error, OSError) as error:
            raise self._fault(f"failed ({str(error).strip()}). Check its cable.") from error

    def close(self) -> None:
        """The camera is released after each photograph."""

    def _photograph(self, given_up: Event) -> bytes:
        import cv2

        backend = getattr(cv2, _BACKENDS[sys.platform])
        index = self._index(backend)
        video = cv2.VideoCapture(index, backend)
        try:
            if not video.isOpened():
                raise self._fault(
                    "cannot be opened. Close other programs that use it, and check that this user"
                    " may use cameras (on Linux, the `video` group)."
                )
            video.set(cv2.CAP_PROP_FRAME_WIDTH, self._settings.width_px)
            video.set(cv2.CAP_PROP_FRAME_HEIGHT, self._settings.height_px)
            bgr = self._settled_frame(video, given_up)
            # An index is only a place in a list, which shifts when any camera comes or goes.
            if self._index(backend) != index:
                raise self._fault("changed places with another during the photograph. Try again.")
        finally:
            video.release()
        height, width = bgr.shape[:2]
        if (width, height) != (self._settings.width_px, self._settings.height_px):
            raise self._fault(
                f"does not offer {self._settings.width_px} × {self._settings.height_px} px."
                f" Set width_px = {width} and height_px = {height}, or another size that it has."
            )
        return encode_jpeg(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))

    def _settled_frame(self, video: Any, given_up: Event) -> Any:
        for _ in range(_LEAST_WARM_UP_FRAMES):
            self._read(video)
        warm_at = time.monotonic() + self._settings.warm_up_s
        while time.monotonic() < warm_at and not given_up.is_set():
            self._read(video)
        return self._read(video)

    def _read(self, video: Any) -> Any:
        arrived, bgr = video.read()
        if not arrived:
            raise self._fault("sends no frames. Check its cable, and that nothing else uses it.")
        return bgr

    def _index(self, backend: int) -> int:
        from cv2_enumerate_cameras import enumerate_cameras

        cameras = [(_identity(camera), camera.index) for camera in enumerate_cameras(backend)]
        matches = [index for identity, index in cameras if identity == self._settings.device]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise self._fault("cannot be told from another camera. Remove one of them.")
        problem = (
            "is not connected. Plug it into the port that it had, or set `device` anew."
            if self._settings.device
            else "is not chosen yet. Copy its `device` line into the configuration."
        )
        lines = ", ".join(f'device = "{identity}"' for identity, _ in cameras)
        raise self._fault(f"{problem} Connected: {lines or 'none'}.")

    def _fault(self, problem: str) -> DeviceError:
        camera = f"the USB camera {self._settings.device}".strip()
        return DeviceError(f"{self._context.name}: {camera} {problem}")


def _identity(camera: Any) -> str:
    """The camera's name, and a digest of what tells it from its twins across reconnects."""
    # Windows and macOS give a lasting path, made from the serial number or the port.
    place = _linux_place(camera.index) if sys.platform == "linux" else camera.path
    digest = sha256(f"{camera.vid} {camera.pid} {place}".encode()).hexdigest()
    return f"{camera.name.strip()} #{digest[:8]}"


def _linux_place(index: int) -> str:
    """Port and serial number both: cheap cameras have no serial, or share one."""
    node = _SYSFS / f"video{index}"
    interface = (node / "device").resolve()
    # Buses are numbered in the order that they start, which may differ after a reboot.
    port = re.sub(r"/usb\d+|(?<=/)\d+(?=-)", "", interface.as_posix())
    details = [interface.parent / "serial", node / "index"]
    return " ".join([port, *(file.read_bytes().hex() for file in details if file.exists())])
