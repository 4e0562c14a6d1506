"""Where the solid will run out, judged from the pictures so far. It steers doses, never bounds.

It assumes only a mass balance: each mL takes up the same mass, so what is left falls in a straight
line with volume. How the backend's measure follows that mass is known only roughly.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from solscreen.titration.history import Step
from solscreen.titration.trend import LOOKS_FOR_TREND, noise, solid_sights
from solscreen.titration.verdict import SOLID_POWER, mg_in_sight

_STEEPEST_POWER = 2.4
"""The mass may fall as fast as this power of the measure."""
_NOISE_MARGIN = 1.0
_TOO_NOISY = 0.45
_SCALE_DOUBT = 4.0
"""The measure may show this many times the mass that is there."""
_RISEN = 2.0
_RECENT_STEPS = 6


def likely_end_ml(steps: Sequence[Step]) -> float | None:
    """The best guess; None until the measure has fallen."""
    levels = _levels(steps)
    if len(levels) < 2:
        return None
    end_ml = _end_ml(max(levels[:-1], key=lambda seen: seen[1]), levels[-1], 1 / SOLID_POWER)
    return end_ml if math.isfinite(end_ml) else None


def earliest_end_ml(mass_mg: float, steps: Sequence[Step]) -> float | None:
    """A volume that the solid will very likely outlast; None where the signal is poor."""
    levels = _levels(steps)
    if not levels or levels[-1][0] != steps[-1].volume_ml or noise(steps) > _TOO_NOISY:
        return None
    *earlier, (ml, level) = levels
    if earlier and level > _RISEN * min(seen for _, seen in earlier):
        return None
    share_left = min(mg_in_sight(level) / mass_mg, 1.0) / _SCALE_DOUBT
    looks = min(LOOKS_FOR_TREND, len(solid_sights(steps[-1])))
    least = level * math.exp(-_NOISE_MARGIN * noise(steps) * math.sqrt(2 / looks))
    by_trend = [
        _end_ml((before_ml, max(before, level)), (ml, least), _STEEPEST_POWER)
        for before_ml, before in earlier
    ]
    by_trend = sorted(by_trend)[len(by_trend) // 2 :][:1]
    return max([ml / (1 - share_left), *by_trend])


def _end_ml(before: tuple[float, float], now: tuple[float, float], power: float) -> float:
    share = (now[1] / before[1]) ** power
    return now[0] + (now[0] - before[0]) * share / (1 - share) if share < 1 else math.inf


def _levels(steps: Sequence[Step]) -> list[tuple[float, float]]:
    """Volume and measure of solid at the end of each recent step that showed some."""
    return [
        (step.volume_ml, math.exp(fmean(map(math.log, solids[-LOOKS_FOR_TREND:]))))
        for step in steps[-_RECENT_STEPS:]
        if (solids := [sight.solid for sight in solid_sights(step) if sight.solid])
    ]
