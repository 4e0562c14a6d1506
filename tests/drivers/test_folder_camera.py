import os

import pytest
from pillow_heif import register_heif_opener
from pydantic import ValidationError

from solscreen.bench.clock import VirtualClock
from solscreen.bench.context import Context
from solscreen.bench.devices import DeviceError
from solscreen.bench.drivers.folder_camera import FolderCamera
from tests.drivers.camera_aids import Stopped, StoppedClock, photo

OLD, NEW, LATER = photo(0), photo(1), photo(2)


class Script(VirtualClock):
    """Does each deed when its second has come."""

    def __init__(self, deeds):
        super().__init__()
        self.deeds = deeds

    def sleep(self, seconds):
        super().sleep(seconds)
        for due in [due for due in self.deeds if due <= self.now()]:
            self.deeds.pop(due)()


def camera(folder, deeds=None, clock=None):
    settings = FolderCamera.Settings(folder=folder, timeout_s=10)
    return FolderCamera(settings, Context("drop", clock or Script(deeds or {}), folder))


def write(path, data):
    """As a sync tool does: the file keeps a date long past."""

    def deed():
        path.write_bytes(data)
        os.utime(path, (1e9, 1e9))

    return deed


@pytest.mark.parametrize(
    ("name", "kind"), [("IMG.JPG", "JPEG"), ("a.Png", "PNG"), ("a.heic", "HEIF"), ("a.jpg", "HEIF")]
)
def test_returns_the_first_new_file_as_it_is(tmp_path, name, kind):
    register_heif_opener()
    write(tmp_path / "old.jpg", OLD)()
    new = photo(1, kind)
    deeds = {1: write(tmp_path / name, new), 1.5: write(tmp_path / "0.jpg", LATER)}
    assert camera(tmp_path, deeds).capture() == new


@pytest.mark.parametrize("name", [".a.jpg", "~syncthing~a.jpg", "a.jpg.part", "a.JPG.tmp"])
def test_a_temporary_file_counts_only_once_renamed(tmp_path, name):
    deeds = {
        1: write(tmp_path / name, OLD),
        4: write(tmp_path / name, NEW),
        5: lambda: (tmp_path / name).rename(tmp_path / "a.jpg"),
    }
    assert camera(tmp_path, deeds).capture() == NEW


@pytest.mark.parametrize("begun", [b"", NEW[:900], NEW[:900].ljust(len(NEW), b"\0")], ids=len)
def test_a_transfer_that_stalls_is_waited_for(tmp_path, begun):
    deeds = {1: write(tmp_path / "a.jpg", begun), 5: write(tmp_path / "a.jpg", NEW)}
    assert camera(tmp_path, deeds).capture() == NEW


def test_a_file_that_still_grows_is_not_read_early(tmp_path):
    deeds = {1: write(tmp_path / "a.jpg", NEW), 1.5: write(tmp_path / "a.jpg", NEW + b"video")}
    assert camera(tmp_path, deeds).capture() == NEW + b"video"


def test_the_same_name_overwritten_with_the_same_size_and_date(tmp_path):
    write(tmp_path / "a.bmp", photo(0, "BMP"))()
    deeds = {1: write(tmp_path / "a.bmp", photo(1, "BMP"))}
    assert camera(tmp_path, deeds).capture() == photo(1, "BMP")


@pytest.mark.parametrize("name", ["a.jpg", ".a.jpg.tmp"])
def test_a_transfer_begun_before_the_call_is_stale(tmp_path, name):
    write(tmp_path / name, OLD[:900])()
    deeds = {
        1: write(tmp_path / name, OLD),
        2: lambda: (tmp_path / name).replace(tmp_path / "a.jpg"),
        5: write(tmp_path / "b.jpg", NEW),
    }
    assert camera(tmp_path, deeds).capture() == NEW


def test_old_files_renamed_or_touched_are_stale(tmp_path):
    for number in range(6):
        write(tmp_path / f"{number}.jpg", photo(number))()
        os.utime(tmp_path / f"{number}.jpg", (4e9 + number, 4e9 + number))
    deeds = {1: lambda: (tmp_path / "0.jpg").rename(tmp_path / "a.jpg")}
    deeds[2] = (tmp_path / "5.jpg").touch
    with pytest.raises(DeviceError, match=r"within 10 s. 5.jpg changed, but was already there"):
        camera(tmp_path, deeds).capture()


def test_a_broken_file_is_named_and_does_not_hold_up_the_next(tmp_path):
    with pytest.raises(DeviceError, match=r"a\.jpg came, but is not a whole image"):
        camera(tmp_path, {1: write(tmp_path / "a.jpg", b"junk")}).capture()
    deeds = {1: write(tmp_path / "b.jpg", b"junk"), 2: write(tmp_path / "c.jpg", NEW)}
    assert camera(tmp_path, deeds).capture() == NEW


def test_a_folder_that_vanishes_and_returns(tmp_path):
    folder = tmp_path / "share"
    folder.mkdir()
    device = camera(folder, {1: folder.rmdir, 2: write(folder / "a.jpg", NEW)})
    with pytest.raises(DeviceError, match="drop: cannot read the folder"):
        device.capture()
    folder.mkdir()
    assert device.capture() == NEW
    assert "1 image files" in device.check()


def test_a_stop_ends_the_wait(tmp_path):
    with pytest.raises(Stopped):
        camera(tmp_path, clock=StoppedClock()).capture()


@pytest.mark.parametrize(
    "wrong", [{"folder": "photos"}, {"folder": ""}, {"settle_s": 500}, {"timeout_s": 0.5}]
)
def test_bad_settings(tmp_path, wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        FolderCamera.Settings(**{"folder": tmp_path, **wrong})
