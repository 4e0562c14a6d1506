"""Reads the backend's measure of solid over time: near the end, still falling, or stuck."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from solscreen.titration.history import Sight, Step
from solscreen.titration.verdict import FAINT_SOLID, State

LOOKS_FOR_TREND = 3

_LITTLE_SOLID = 0.5
_ASSUMED_NOISE = 0.1
_ASSUMED_SIGHTS = 2
_LEAST_NOISE = 0.02
_RECENT_STEPS = 10
_POOLED_STEPS = 5
_SAME_RESIDUE = 1.5
_HIDDEN_FALL = 1.4
_LEAST_FALL = 1.3
"""In standard deviations: what noise may hide of a fall, and the least that a limit can be."""
_FLOOR = FAINT_SOLID / 5


def solid_sights(step: Step) -> list[Sight]:
    return [sight for sight in step.sights if sight.state is State.UNDISSOLVED]


def near_end(steps: Sequence[Step], share_of_peak: float = 0.3) -> bool:
    """Whether the latest clear sight of the vial showed little or no solid."""
    seen = [s for step in steps for s in step.sights if s.state is not State.UNUSABLE]
    if not seen:
        return False
    if seen[-1].state is not State.UNDISSOLVED or seen[-1].solid is None:
        return True
    peak = max(sight.solid or 0.0 for sight in seen)
    return seen[-1].solid < max(_LITTLE_SOLID, share_of_peak * peak)


def still_falling(steps: Sequence[Step]) -> bool:
    """Whether, over the later half of the last step's wait, solid fell by more than its noise."""
    return _fall(steps[-1]) > 2 * noise(steps[:-1])


def lagging(steps: Sequence[Step]) -> bool:
    """Whether solid kept falling through the latest waits, too slowly to show in any one."""
    falls = [_fall(step) for step in steps[-_POOLED_STEPS:]]
    return sum(falls) > 2 * noise(steps) * math.sqrt(len(falls))


def steadiness(series: Sequence[tuple[float, float]], scatter: float) -> tuple[float, float] | None:
    """Of (time, measure) pairs: the last level, and the fastest that it may be falling by share.

    Dissolving only slows down, so any stretch that ends at the last pair sets a limit.
    """
    count = sum_t = sum_tt = sum_l = sum_tl = 0.0
    rates = []
    for time, solid in reversed(series):
        ago, level = series[-1][0] - time, level_of(solid)
        count, sum_t, sum_tt = count + 1, sum_t + ago, sum_tt + ago**2
        sum_l, sum_tl = sum_l + level, sum_tl + ago * level
        spread = math.sqrt(max(0.0, sum_tt - sum_t**2 / count))
        if count >= LOOKS_FOR_TREND and spread > 1e-6:
            fall = (sum_tl - sum_t * sum_l / count) / spread
            rates.append(max(fall + _HIDDEN_FALL * scatter, _LEAST_FALL * scatter) / spread)
    if not rates:
        return None
    last = fmean(level_of(solid) for _, solid in series[-LOOKS_FOR_TREND:])
    return math.exp(last) - _FLOOR, min(rates)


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


def level_of(solid: float | None) -> float:
    # Noise grows with the amount of solid, so trends are read on a log scale.
    return math.log((solid or 0.0) + _FLOOR)


def noise(steps: Sequence[Step]) -> float:
    """Of one level. From second differences, which a steady fall does not inflate."""
    squares = [_ASSUMED_NOISE**2] * _ASSUMED_SIGHTS
    for step in steps[-_RECENT_STEPS:]:
        levels = [level_of(sight.solid) for sight in solid_sights(step)]
        for a, b, c in zip(levels, levels[1:], levels[2:], strict=False):
            squares.append((a - 2 * b + c) ** 2 / 6)
    return max(_LEAST_NOISE, math.sqrt(fmean(squares)))


def _fall(step: Step) -> float:
    """The downward slope, scaled so that its noise is that of a single sight."""
    sights = solid_sights(step)
    later_half = [sight for sight in sights if sight.stirred_s >= step.stirred_s / 2]
    window = max(later_half, sights[-LOOKS_FOR_TREND:], key=len)
    if len({sight.stirred_s for sight in window}) < 2:
        return 0.0
    middle = fmean(sight.stirred_s for sight in window)
    spread = math.sqrt(sum((sight.stirred_s - middle) ** 2 for sight in window))
    return -sum((sight.stirred_s - middle) * level_of(sight.solid) for sight in window) / spread
