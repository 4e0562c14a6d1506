"""Runs that share a rig take turns, and whichever has the turn has every device.

A round has three parts. While the stirrer rests, each run that is due looks at its vial. Then the
stirrer starts, and the doses go in. Then one run keeps it turning, until another look is due.
"""

import threading
from collections.abc import Callable, Hashable
from enum import IntEnum, auto

_CHECK_EVERY_S = 0.1


class Want(IntEnum):
    LOOK = auto()
    DOSE = auto()
    STIR = auto()


class Turns:
    def __init__(self, is_settled: Callable[[], bool]) -> None:
        self.changed = threading.Condition()
        self.holder: Hashable | None = None
        self.waiting: dict[Hashable, Want] = {}
        self._is_settled = is_settled

    def take(self, who: Hashable, want: Want, check: Callable[[], None]) -> None:
        """Gives the turn up first, if `who` has it. `check` is called while it waits."""
        with self.changed:
            self.waiting[who] = want
            if self.holder in (None, who):
                self.hand_on()
        while True:
            with self.changed:
                if self.changed.wait_for(lambda: self.holder is who, _CHECK_EVERY_S):
                    return
            check()

    def take_if_free(self, who: Hashable) -> bool:
        """It stops waiting either way."""
        with self.changed:
            self.waiting.pop(who, None)
            self.holder = self.holder or who
            return self.holder is who

    def is_wanted(self, want: Want) -> bool:
        with self.changed:
            return want in self.waiting.values()

    def hand_on(self) -> None:
        """A look waits for the stirrer's next rest, unless nothing else is wanted."""
        with self.changed:
            last = None if self._is_settled() else Want.LOOK
            in_order = sorted(self.waiting.items(), key=lambda each: (each[1] is last, each[1]))
            self.holder = in_order[0][0] if in_order else None
            self.waiting.pop(self.holder, None)
            self.changed.notify_all()
