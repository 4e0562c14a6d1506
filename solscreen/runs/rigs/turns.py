"""Runs that share a rig take turns, and whichever has the turn has every device.

While the stirrer rests, each run that is due looks at its vial, and doses it if need be. Then the
stirrer starts, and dry vials get their first doses for as long as there is time. Then one run keeps
it turning, until another look is due. No other dose waits for the stirrer to start, since what
dissolved between the look and the dose would be put down to the wrong volume.
"""

import threading
from collections.abc import Callable
from enum import IntEnum, auto

_CHECK_EVERY_S = 0.1


class Want(IntEnum):
    LOOK = auto()
    DOSE = auto()
    FIRST_DOSE = auto()
    STIR = auto()


class Turns:
    """A run is known here by the number of its station."""

    def __init__(self, order: Callable[[], tuple[Want, ...]]) -> None:
        """`order` says what goes first just now."""
        self.changed = threading.Condition()
        self.holder: int | None = None
        self.waiting: dict[int, tuple[Want, str]] = {}
        """With a dose's liquid: like doses go together, since each change costs a rinse."""
        self._order = order

    def take(self, who: int, want: Want, liquid: str, check: Callable[[], None]) -> None:
        """Gives the turn up first, if `who` has it. `check` is called while it waits."""
        with self.changed:
            self.waiting[who] = want, liquid
            if self.holder in (None, who):
                self.hand_on()
        while True:
            with self.changed:
                if self.changed.wait_for(lambda: self.holder == who, _CHECK_EVERY_S):
                    return
            check()

    def take_if_free(self, who: int) -> bool:
        """It stops waiting either way."""
        with self.changed:
            self.waiting.pop(who, None)
            if self.holder is None:
                self.holder = who
            return self.holder == who

    def is_wanted(self, want: Want) -> bool:
        with self.changed:
            return any(want is wanted for wanted, _ in self.waiting.values())

    def hand_on(self) -> None:
        with self.changed:
            rank, waiting = self._order().index, self.waiting
            self.holder = min(
                waiting, key=lambda who: (rank(waiting[who][0]), waiting[who], who), default=None
            )
            if self.holder is not None:
                del waiting[self.holder]
            self.changed.notify_all()
