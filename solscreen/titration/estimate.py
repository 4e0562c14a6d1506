"""Where the solid will run out, judged from the pictures so far. It steers doses, never bounds.

It assumes only a mass balance: each mL takes up the same mass, so the share of the solid that is
left is the share of the solvent that is still to come. How the backend's measure follows that mass
is known only roughly.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from solscreen.titration.history import Step
from solscreen.titration.trend import LOOKS_FOR_TREND, noise, solid_sights
from solscreen.titration.verdict import FAINT_SOLID, SOLID_POWER, mg_in_sight

_MOST_LEFT = 0.33
_STEEPEST_POWER = 0.6
_CAP = 1.1
_EARLY = 0.35
_SP = 0.38
_TOO_NOISY = 0.45
_RECENT_STEPS = 12
_STUCK_STEPS = 6


def likely_end_ml(steps: Sequence[Step]) -> float | None:
    """The best guess; None until the measure has fallen."""
    if len(levels := _levels(steps)) < 2:
        return None
    (peak_ml, peak), (ml, level) = max(levels, key=lambda seen: seen[1]), levels[-1]
    share = (level / peak) ** (1 / SOLID_POWER)
    return ml + (ml - peak_ml) * share / (1 - share) if share < 1 else None


def earliest_end_ml(mass_mg: float, steps: Sequence[Step]) -> float | None:
    """A volume that the solid will very likely outlast; None where the signal is poor."""
    levels = _levels(steps)
    if not levels or levels[-1][0] != steps[-1].volume_ml or noise(steps) > _TOO_NOISY:
        return None
    (ml, level), peak = levels[-1], max(seen for _, seen in levels)
    if _is_stuck(levels):
        return None
    by_scale = min(_CAP, mg_in_sight(level) / mass_mg)
    early = 1 - _EARLY * steps[0].volume_ml / ml
    return ml / (1 - _MOST_LEFT * early * by_scale**_SP * (level / peak) ** _STEEPEST_POWER)


def _is_stuck(levels: Sequence[tuple[float, float]]) -> bool:
    """Whether a trace has outlasted several steps that should each have finished it."""
    recent = [level for _, level in levels[-_STUCK_STEPS:]]
    return len(recent) == _STUCK_STEPS and recent[0] * 0.8 < recent[-1] < 2 * FAINT_SOLID


def _levels(steps: Sequence[Step]) -> list[tuple[float, float]]:
    """Volume and measure of solid at the end of each recent step that showed some."""
    return [
        (step.volume_ml, math.exp(fmean(map(math.log, solids[-LOOKS_FOR_TREND:]))))
        for step in steps[-_RECENT_STEPS:]
        if (solids := [sight.solid for sight in solid_sights(step) if sight.solid])
    ]
