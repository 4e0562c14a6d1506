"""None of these protocols has a checksum, so a number counts only once it has been read again."""

from collections.abc import Callable
from statistics import median
from typing import TypeVar

from solscreen.bench.devices import DeviceError

T = TypeVar("T")


def agreed(read: Callable[[], T], what: str) -> T:
    """Read something that should stand still until two readings in a row are the same."""
    last = read()
    for _ in range(6):
        last, before = read(), last
        if last == before:
            return last
    raise DeviceError(f"{what} never reads the same twice. Check the cable and its shielding.")


def outvoted(read: Callable[[], float]) -> float:
    """Read something that may drift. One garbled reading is outvoted by two good ones."""
    first, second = read(), read()
    return first if first == second else median([first, second, read()])
