"""How long adaptive dosing stays at a step that shows solid: as long as the pictures may change."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from solscreen.titration.actions import Look
from solscreen.titration.dosing import adaptive_growth, fine_growth
from solscreen.titration.history import Step
from solscreen.titration.protocol import Protocol
from solscreen.titration.trend import (
    LOOKS_FOR_TREND,
    level_of,
    noise,
    solid_sights,
    steadiness,
)

_RECENT_STEPS = 4
_SHARE_OF_NEXT_STEP = 0.5
_TOLERANCE = 1.0
_SPEED_NOISE = 1.5
_LOOKS_IN_A_HOLD = 12
_UNKNOWN_SPEED = 0.02
_LAST_LIFETIME = 3.0


def hold(
    protocol: Protocol, mass_mg: float, steps: Sequence[Step], *, is_last: bool
) -> Look | None:
    step = steps[-1]
    growth = adaptive_growth(protocol, mass_mg, steps)
    may_bound = is_last or growth <= fine_growth(protocol, mass_mg)
    until_s = protocol.near_end_wait_s if may_bound else 0.0
    series = [(s.stirred_s, s.solid) for s in solid_sights(step) if s.solid is not None]
    if steady := steadiness(series, noise(steps)):
        if is_last:  # No later step will show how slowly this solid dissolves.
            slowest = 1 / (_LAST_LIFETIME * protocol.longest_wait_s)
        else:
            spare = protocol.slow_dissolution_percent / 100 * _TOLERANCE
            if not may_bound:
                spare = max(spare, _SHARE_OF_NEXT_STEP * (growth - 1))
            slowest = spare * (_speed(steps) or _UNKNOWN_SPEED)
        if steady[1] > slowest:
            until_s = protocol.longest_wait_s
    if (left_s := until_s - step.stirred_s) < 1e-6:
        return None
    stir_s = max(protocol.wait_s / LOOKS_FOR_TREND, step.stirred_s / _LOOKS_IN_A_HOLD)
    return Look(min(left_s, round(stir_s) or stir_s))


def _speed(steps: Sequence[Step]) -> float | None:
    """How fast the measure surely fell after recent doses, per second and share of solvent."""
    doubt, speeds = _SPEED_NOISE * noise(steps), []
    for before, step in pairwise(steps[-_RECENT_STEPS - 1 :]):
        start = [level_of(s.solid) for s in solid_sights(before)[-LOOKS_FOR_TREND:] if s.solid]
        sights = [s for s in solid_sights(step) if s.solid and s.stirred_s]
        for count in range(1, len(sights) + 1 if start else 0):
            latest = sights[:count][-LOOKS_FOR_TREND:]
            fall = fmean(start) - fmean(level_of(s.solid) for s in latest)
            fall -= doubt * math.sqrt(1 / len(start) + 1 / len(latest))
            seconds = fmean(s.stirred_s for s in latest)
            speeds.append(fall / seconds / (step.dose_ml / step.volume_ml))
    return max(0.0, *speeds, 0.0) or None
