"""Reads the backend's measure of solid over time: near the end, still falling, or stuck."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from solscreen.titration.history import Sight, Step
from solscreen.titration.verdict import FAINT_SOLID, State

LOOKS_FOR_TREND = 3

_LITTLE_SOLID = 0.5
_SHARE_OF_PEAK = 0.3
_ASSUMED_NOISE = 0.05
_LEAST_NOISE = 0.02
_RECENT_STEPS = 10
_POOLED_STEPS = 5
_SAME_RESIDUE = 1.5


def solid_sights(step: Step) -> list[Sight]:
    return [sight for sight in step.sights if sight.state is State.UNDISSOLVED]


def near_end(steps: Sequence[Step]) -> bool:
    """Whether the latest clear sight of the vial showed little or no solid."""
    seen = [s for step in steps for s in step.sights if s.state is not State.UNUSABLE]
    if not seen:
        return False
    if seen[-1].state is not State.UNDISSOLVED or seen[-1].solid is None:
        return True
    peak = max(sight.solid or 0.0 for sight in seen)
    return seen[-1].solid < max(_LITTLE_SOLID, _SHARE_OF_PEAK * peak)


def still_falling(steps: Sequence[Step]) -> bool:
    """Whether, over the later half of the last step's wait, solid fell by more than its noise."""
    return _fall(steps[-1]) > 2 * _noise(steps[:-1])


def lagging(steps: Sequence[Step]) -> bool:
    """Whether solid kept falling through the latest waits, too slowly to show in any one."""
    falls = [_fall(step) for step in steps[-_POOLED_STEPS:]]
    return sum(falls) > 2 * _noise(steps) * math.sqrt(len(falls))


def stuck_residue_start(steps: Sequence[Step]) -> int | None:
    """The first of the last steps through which a faint residue stayed while the volume doubled."""
    levels = [
        (index, median(solids))
        for index, step in enumerate(steps)
        if (solids := [s.solid for s in solid_sights(step) if s.solid is not None])
    ]
    if not levels:
        return None
    residue = median(level for _, level in levels[-3:])
    if residue >= FAINT_SOLID:
        return None
    # A median of three, so that one noisy step does not cut the plateau short.
    start = len(levels) - 1
    while start > 0:
        around = median(level for _, level in levels[max(0, start - 2) : start + 1])
        if around > _SAME_RESIDUE * residue:
            break
        start -= 1
    first, last = levels[start][0], levels[-1][0]
    return first if steps[last].volume_ml >= 2 * steps[first].volume_ml else None


def _fall(step: Step) -> float:
    """The downward slope, scaled so that its noise is that of a single sight."""
    sights = solid_sights(step)
    later_half = [sight for sight in sights if sight.stirred_s >= step.stirred_s / 2]
    window = max(later_half, sights[-LOOKS_FOR_TREND:], key=len)
    if len({sight.stirred_s for sight in window}) < 2:
        return 0.0
    middle = fmean(sight.stirred_s for sight in window)
    spread = math.sqrt(sum((sight.stirred_s - middle) ** 2 for sight in window))
    return -sum((sight.stirred_s - middle) * _level(sight) for sight in window) / spread


def _level(sight: Sight) -> float:
    # Noise grows with the amount of solid, so trends are read on a log scale.
    return math.log((sight.solid or 0.0) + FAINT_SOLID / 5)


def _noise(earlier: Sequence[Step]) -> float:
    """From second differences, which a steady fall does not inflate."""
    bends = []
    for step in earlier[-_RECENT_STEPS:]:
        if len(sights := solid_sights(step)) >= LOOKS_FOR_TREND:
            a, b, c = map(_level, sights[-3:])
            bends.append(abs(a - 2 * b + c) / math.sqrt(6))
    if len(bends) < 3:
        return _ASSUMED_NOISE
    return max(_LEAST_NOISE, median(bends) / 0.6745)
