"""OpenCV's capture, the list of cameras and sysfs are stand-ins: none works without a device."""

import re
import sys
import threading
from types import SimpleNamespace

import cv2
import cv2_enumerate_cameras
import numpy as np
import pytest
from cv2_enumerate_cameras import CameraInfo
from pydantic import ValidationError

from solscreen.bench.clock import RealClock
from solscreen.bench.context import Context
from solscreen.bench.devices import DeviceError
from solscreen.bench.drivers import usb_camera
from solscreen.bench.drivers.usb_camera import UsbCamera
from tests.drivers.camera_aids import Stopped, StoppedClock, colour


class Webcam:
    """One of several of the same model. It queues four frames, as V4L2 does."""

    def __init__(self, port, red, serial=""):
        self.port, self.red, self.serial = port, red, serial
        self.held = self.busy = False
        self.on_read = lambda: True

    def open(self):
        self.queue = [0] * 4
        self.held = not self.busy
        return self

    def isOpened(self):
        return self.held

    def set(self, *_):
        return False

    def read(self):
        if not self.on_read():
            return False, None
        self.queue.append(self.red)
        return True, np.full((120, 160, 3), (0, 0, self.queue.pop(0)), np.uint8)

    def release(self):
        self.held = False


class Computer:
    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch, self.boots = folder, monkeypatch, 0

    def plug(self, *webcams):
        """Indices follow the order given, and the bus has a new number each time."""
        self.webcams = webcams
        bus = self.boots = self.boots + 1
        nodes = self.folder / f"class{bus}"
        self.monkeypatch.setattr(usb_camera, "_SYSFS", nodes)
        for index, webcam in enumerate(webcams if usb_camera.sys.platform == "linux" else ()):
            port = f"{bus}-{webcam.port}"
            interface = self.folder / f"pci0000:00/0000:00:14.0/usb{bus}/{port}/{port}:1.0"
            interface.mkdir(parents=True)
            if webcam.serial:
                (interface.parent / "serial").write_text(webcam.serial)
            (nodes / f"video{index}").mkdir(parents=True)
            (nodes / f"video{index}" / "device").symlink_to(interface)

    def enumerate(self, backend):
        def path(index, webcam):
            if backend == cv2.CAP_V4L2:
                return f"/dev/video{index}"
            return rf"\\?\usb#vid_046d&pid_0825#{webcam.serial or webcam.port}#\global"

        return [
            CameraInfo(index, "C270", path(index, webcam), 0x46D, 0x825, backend)
            for index, webcam in enumerate(self.webcams)
        ]

    def camera(self, clock=None, **settings):
        settings = {"width_px": 160, "height_px": 120, "warm_up_s": 0, **settings}
        context = Context("webcam", clock or RealClock(), self.folder)
        return UsbCamera(UsbCamera.Settings(**settings), context)

    def choose(self, webcam, **settings):
        """As a user does: copy the line that the first check prints."""
        self.plug(webcam)
        with pytest.raises(DeviceError, match="not chosen yet") as caught:
            self.camera().check()
        return self.camera(device=re.search('device = "(.*)"', str(caught.value))[1], **settings)


@pytest.fixture(params=["linux", "win32"])
def computer(request, tmp_path, monkeypatch):
    if request.param == "linux" and sys.platform == "win32":
        pytest.skip("sysfs names cannot be made on Windows")
    computer = Computer(tmp_path, monkeypatch)
    monkeypatch.setattr(usb_camera, "sys", SimpleNamespace(platform=request.param))
    monkeypatch.setattr(cv2_enumerate_cameras, "enumerate_cameras", computer.enumerate)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index, _: computer.webcams[index].open())
    return computer


def red(value):
    return pytest.approx((value, 0, 0), abs=2)


def test_each_photograph_shows_the_present(computer):
    webcam = Webcam(1, 100)
    camera = computer.choose(webcam)
    assert colour(camera.capture()) == red(100)
    webcam.red = 200
    assert colour(camera.capture()) == red(200)
    assert "160 × 120 px" in camera.check()
    assert not webcam.held


def test_its_twin_is_never_taken_for_it(computer):
    ours, twin = Webcam(1, 100), Webcam(2, 200)
    camera = computer.choose(ours)
    computer.plug(twin)
    with pytest.raises(DeviceError, match="is not connected"):
        camera.capture()
    computer.plug(twin, ours)
    assert colour(camera.capture()) == red(100)


def test_another_camera_in_its_port_is_refused(computer):
    camera = computer.choose(Webcam(1, 100, serial="A"))
    computer.plug(Webcam(1, 200, serial="B"))
    with pytest.raises(DeviceError, match="is not connected"):
        camera.capture()


def test_indices_that_shift_during_a_photograph(computer):
    ours = Webcam(1, 100)
    camera = computer.choose(ours)
    ours.on_read = lambda: computer.plug(Webcam(2, 200), ours) or True
    with pytest.raises(DeviceError, match="changed places"):
        camera.capture()


def test_faults_are_named_and_pass(computer):
    webcam = Webcam(1, 100)
    with pytest.raises(DeviceError, match="Set width_px = 160 and height_px = 120"):
        computer.choose(webcam, width_px=640).capture()
    camera = computer.choose(webcam)
    webcam.busy = True
    with pytest.raises(DeviceError, match="Close other programs"):
        camera.capture()
    webcam.busy, webcam.on_read = False, lambda: False
    with pytest.raises(DeviceError, match="sends no frames"):
        camera.capture()
    assert not webcam.held
    webcam.on_read = lambda: True
    assert colour(camera.capture()) == red(100)


@pytest.mark.parametrize("computer", ["win32"], indirect=True)
def test_a_read_that_hangs_has_a_deadline(computer):
    webcam, freed = Webcam(1, 100), threading.Event()
    camera = computer.choose(webcam, timeout_s=0.2)
    webcam.on_read = lambda: not freed.wait()
    with pytest.raises(DeviceError, match=r"within 0\.2 s"):
        camera.capture()
    freed.set()


@pytest.mark.parametrize("computer", ["win32"], indirect=True)
def test_a_stop_ends_the_warm_up(computer):
    camera = computer.choose(Webcam(1, 100), warm_up_s=15, clock=StoppedClock())
    with pytest.raises(Stopped):
        camera.capture()


@pytest.mark.parametrize("wrong", [{"device": 0}, {"warm_up_s": 2000}, {"timeout_s": 1}, {"id": 1}])
def test_bad_settings(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        UsbCamera.Settings(**wrong)
