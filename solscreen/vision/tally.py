"""Plain counts of right and wrong calls. `scores` has the shares and intervals for `evaluate`."""

from collections.abc import Iterable
from dataclasses import dataclass

from solscreen.titration.verdict import State


@dataclass(frozen=True)
class Tally:
    clear: int
    solid: int
    """How many photographs were labelled each way."""
    falsely_dissolved: int
    falsely_undissolved: int
    undecided: int
    """Unsure or unusable."""

    @property
    def right(self) -> int:
        wrong = self.falsely_dissolved + self.falsely_undissolved
        return self.clear + self.solid - wrong - self.undecided


def tally(outcomes: Iterable[tuple[bool, State]]) -> Tally:
    """Each outcome is whether the vial was clear, and what it was called."""
    pairs = list(outcomes)
    return Tally(
        clear=sum(clear for clear, _ in pairs),
        solid=sum(not clear for clear, _ in pairs),
        falsely_dissolved=pairs.count((False, State.DISSOLVED)),
        falsely_undissolved=pairs.count((True, State.UNDISSOLVED)),
        undecided=sum(state in (State.UNSURE, State.UNUSABLE) for _, state in pairs),
    )
