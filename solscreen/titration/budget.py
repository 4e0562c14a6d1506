"""The time that a run has spent, and what its budget leaves."""

import math
from collections.abc import Sequence
from itertools import pairwise

from solscreen.titration.history import Step
from solscreen.titration.protocol import TitrationSettings

_UNHURRIED_WAITS = 15
"""A budget of this many near-end waits lets a quick solid have its usual steps."""
_MOST_HURRY = 4.0


def spent_s(protocol: TitrationSettings, steps: Sequence[Step]) -> float:
    """In stirring and settling."""
    return sum(
        later - earlier + protocol.settle_s
        for step in steps
        for earlier, later in pairwise([0.0, *(sight.stirred_s for sight in step.sights)])
        if later > earlier
    )


def left_s(protocol: TitrationSettings, steps: Sequence[Step]) -> float:
    """For stirring before the next look. Enough is kept back to confirm a clear vial."""
    if protocol.time_budget_min is None:
        return math.inf
    kept_s = protocol.settle_s + (not protocol.by_hand) * (
        protocol.confirm_stir_s + protocol.settle_s
    )
    return 60 * protocol.time_budget_min - spent_s(protocol, steps) - kept_s


def hurry(protocol: TitrationSettings) -> float:
    """How many times coarser than usual the steps must be."""
    budget_s = 60 * (protocol.time_budget_min or math.inf)
    return min(_MOST_HURRY, max(1.0, _UNHURRIED_WAITS * protocol.near_end_wait_s / budget_s))
