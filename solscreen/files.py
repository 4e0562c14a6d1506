"""Reading users' text files, and writing our own safely."""

import os
from pathlib import Path
from uuid import uuid4

from charset_normalizer import from_bytes

from solscreen.errors import BadInput

MAX_TEXT_BYTES = 20_000_000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise BadInput(f"{path} is over the limit of {MAX_TEXT_BYTES // 10**6} MB.")
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise BadInput(f"{path} is not a text file.")
    return str(text)


def write_atomically(path: Path, data: bytes) -> None:
    """A crash leaves the old content or the new, never half."""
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
