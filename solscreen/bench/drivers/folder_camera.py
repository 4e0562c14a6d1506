"""A folder into which a tethered camera or a phone's sync tool drops photographs."""

import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, field_validator, model_validator

from solscreen.bench.context import Context
from solscreen.bench.devices import DeviceError
from solscreen.bench.drivers.blocking import within
from solscreen.bench.drivers.image_bytes import MAX_IMAGE_BYTES, is_whole_image
from solscreen.titration.protocol import Frozen

_SUFFIXES = {".jpg", ".jpeg", ".png", ".heic", ".heif", ".tif", ".tiff", ".bmp", ".webp"}
_POLL_S = 0.2
_DISK_TIMEOUT_S = 30
_RECENT_FILES = 3


class FolderCamera:
    class Settings(Frozen):
        folder: Path = Field(description="The full path of the folder. Subfolders are not watched.")
        timeout_s: float = Field(120, gt=0, le=3600, description="The longest wait for a file.")
        settle_s: float = Field(
            1, ge=0.2, le=60, description="How long a file stays unchanged before it is read."
        )

        @field_validator("folder")
        @classmethod
        def _absolute(cls, folder: Path) -> Path:
            with suppress(RuntimeError):  # ~name of no known user
                folder = folder.expanduser()
            if not folder.is_absolute() or "\0" in str(folder):
                raise ValueError("give the folder's full path")
            return folder

        @model_validator(mode="after")
        def _time_to_settle(self) -> "FolderCamera.Settings":
            if self.timeout_s <= self.settle_s:
                raise ValueError("timeout_s must be longer than settle_s")
            return self

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        self._context = context

    def check(self) -> str:
        count = sum(map(_is_photograph, self._scan()))
        return f"watching {self._settings.folder}, which holds {count} image files"

    def capture(self) -> bytes:
        clock = self._context.clock
        deadline = clock.now() + self._settings.timeout_s
        judged = self._scan()
        past = _Past(judged, {name: self._read(name) for name in _most_recent(judged)})
        changed: dict[str, tuple[_Stamp, float]] = {}  # In order of arrival.
        passed_over = ""
        if operator := self._context.operator:
            operator.tell(f"Waiting for a new photograph in {self._settings.folder}.")
        while clock.now() < deadline:
            clock.sleep(_POLL_S)
            files = self._scan()
            for name, stamp in sorted(files.items(), key=lambda file: file[1].changed_ns):
                is_news = _is_photograph(name) and stamp != judged.get(name)
                if is_news and (name not in changed or changed[name][0] != stamp):
                    changed[name] = (stamp, clock.now())
            for name, (stamp, since) in list(changed.items()):
                if clock.now() - since < self._settings.settle_s:
                    continue
                data = self._read(name)
                if data is None:
                    passed_over = f" {name} came, but is locked, gone or too large."
                    continue
                if past.holds(name, stamp, data, files):
                    passed_over = f" {name} changed, but was already there."
                elif is_whole_image(data):
                    return data
                else:
                    passed_over = f" {name} came, but is not a whole image."
                judged[name] = changed.pop(name)[0]
        raise DeviceError(
            f"{self._context.name}: no new photograph came to {self._settings.folder} within"
            f" {self._settings.timeout_s:g} s.{passed_over} Check that the camera saves JPEG, PNG,"
            " HEIC, TIFF, BMP or WebP files there, and not in a subfolder."
        )

    def close(self) -> None:
        """Nothing is held open."""

    def _scan(self) -> dict[str, "_Stamp"]:
        folder = self._settings.folder
        try:
            # A network share can hang.
            return within(_DISK_TIMEOUT_S, self._context.clock, lambda _: _stamps(folder))
        except OSError as error:
            raise DeviceError(
                f"{self._context.name}: cannot read the folder {folder}"
                f" ({error.strerror or 'no answer'}). Check `folder`, and that its drive is there."
            ) from error

    def _read(self, name: str) -> bytes | None:
        path = self._settings.folder / name
        try:
            return within(
                _DISK_TIMEOUT_S,
                self._context.clock,
                lambda _: path.read_bytes() if path.stat().st_size <= MAX_IMAGE_BYTES else None,
            )
        except OSError:  # Windows locks a file while it is written.
            return None


class _Stamp(NamedTuple):
    """Times are only compared with each other: sync tools keep old ones, and clocks differ."""

    size: int
    modified_ns: int
    inode: int
    changed_ns: int


class _Past:
    """What the folder held when the call began, including a transfer then under way."""

    def __init__(self, files: dict[str, _Stamp], recent: dict[str, bytes | None]) -> None:
        self._files = {stamp[:3] for stamp in files.values()}
        self._recent = {name: (data or b"").rstrip(b"\0") for name, data in recent.items()}

    def holds(self, name: str, stamp: _Stamp, data: bytes, files: dict[str, _Stamp]) -> bool:
        """Whether this is an earlier file that has been finished, touched or renamed."""
        if name in self._recent:
            return data.startswith(self._recent[name])
        renamed = (start for old, start in self._recent.items() if start and old not in files)
        return stamp[:3] in self._files or any(map(data.startswith, renamed))


def _stamps(folder: Path) -> dict[str, _Stamp]:
    stamps = {}
    for path in folder.iterdir():
        with suppress(OSError):  # Temporary files come and go.
            info = path.stat()
            if stat.S_ISREG(info.st_mode):
                stamps[path.name] = _Stamp(
                    info.st_size, info.st_mtime_ns, info.st_ino, info.st_ctime_ns
                )
    return stamps


def _most_recent(files: dict[str, _Stamp]) -> list[str]:
    # On Windows ctime is the time of creation, so an overwrite shows only in mtime.
    by_age = sorted(files, key=lambda name: max(files[name].changed_ns, files[name].modified_ns))
    return by_age[-_RECENT_FILES:]


def _is_photograph(name: str) -> bool:
    return Path(name).suffix.lower() in _SUFFIXES and not name.startswith((".", "~"))
