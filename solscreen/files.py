"""Reading users' text files, and writing our own safely."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from charset_normalizer import from_bytes

from solscreen.errors import BadInput

MAX_TEXT_BYTES = 20_000_000
SAVE_AS_UTF8 = 'Save the file as UTF-8 (in Excel, as "CSV UTF-8" or as a workbook).'


@dataclass(frozen=True)
class Text:
    text: str
    is_unicode: bool
    """If not, the file does not name its code page, and was read as Western European."""


def read_text(path: Path, most_bytes: int = MAX_TEXT_BYTES) -> Text:
    try:
        if path.stat().st_size > most_bytes:
            raise BadInput(f"{path} is over the limit of {most_bytes / 10**6:g} MB.")
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # Not `best()`, which may find that sound UTF-8 with a ℃ in it looks better garbled.
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None:
        raise BadInput(f"{path} is in an unknown encoding, or is not text. {SAVE_AS_UTF8}")
    return Text(str(text), is_unicode=text.encoding != "cp1252")


def write_atomically(path: Path, data: bytes) -> None:
    """A crash leaves the old content or the new, never half. Once this returns, it is the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_name(path)


def write_privately(path: Path, text: str) -> None:
    """Only its owner can read the file, from its first moment."""
    handle, draft = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(handle, "w", encoding="utf-8", newline="") as file:
        file.write(text)
    Path(draft).replace(path)


def _sync_name(path: Path) -> None:
    """Or a power cut could undo the rename, and a stroke that was sent would read as unsent."""
    # Windows cannot open a folder, but flushes a file's name with the file.
    target, flags = (path, os.O_RDWR) if os.name == "nt" else (path.parent, os.O_RDONLY)
    with suppress(OSError):  # Some network shares cannot.
        descriptor = os.open(target, flags)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
