"""Splits a multipart/x-mixed-replace body into its frames."""

import re
from collections.abc import Iterable, Iterator

_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,12})", re.IGNORECASE)


def split_frames(chunks: Iterable[bytes], boundary: str) -> Iterator[bytes]:
    """Each whole part's body. JPEG's own end marker is no guide: a thumbnail has one too."""
    # Cameras disagree on whether the declared boundary includes its two leading dashes.
    delimiter = b"--" + boundary.removeprefix("--").encode()
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while (span := _first_body(pending, delimiter)) is not None:
            yield bytes(pending[span])
            del pending[: span.stop]


def _first_body(pending: bytearray, delimiter: bytes) -> slice | None:
    part = pending.find(delimiter)
    if part < 0 or not (blank := _BLANK_LINE.search(pending, part)):
        return None
    start = blank.end()
    if length := _LENGTH.search(pending, part, start):
        end = start + int(length[1])
        return slice(start, end) if end <= len(pending) else None
    end = pending.find(delimiter, start)
    if end < 0:
        return None
    return slice(start, start + len(pending[start:end].rstrip(b"\r\n-")))
