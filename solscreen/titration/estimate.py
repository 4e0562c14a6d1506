"""Where the solid will run out, judged from the pictures so far. It steers doses, never bounds.

It assumes only a mass balance: each mL takes up the same mass, so the share of the solid that is
left is the share of the solvent that is still to come.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from solscreen.titration.history import Step
from solscreen.titration.trend import LOOKS_FOR_TREND, noise, solid_sights
from solscreen.titration.verdict import FAINT_SOLID, SOLID_POWER, mg_in_sight

# Tuned together so that large steps seldom pass the end point; docs/dosing.md has the method.
_MOST_LEFT = 0.34
_BY_SCALE_POWER = 0.37
_BY_FALL_POWER = 0.8
_EARLY_DOUBT = 0.2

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
    """A volume that the solid will very likely outlast; None where the signal is poor.

    The measure is read twice: against the weighed mass, which a haze overstates, and against its
    own peak, which overstates it if much had dissolved by the first look.
    """
    levels = _levels(steps)
    is_fresh = bool(levels) and levels[-1][0] == steps[-1].volume_ml
    if not is_fresh or _is_stuck(levels) or noise(steps) > _TOO_NOISY:
        return None
    ml, level = levels[-1]
    by_scale = min(1.0, mg_in_sight(level) / mass_mg) ** _BY_SCALE_POWER
    by_fall = (level / max(seen for _, seen in levels)) ** _BY_FALL_POWER
    early = 1 - _EARLY_DOUBT * steps[0].volume_ml / ml
    return ml / (1 - _MOST_LEFT * by_scale * by_fall * early)


def _is_stuck(levels: Sequence[tuple[float, float]]) -> bool:
    """Whether a trace has outlasted several steps that should each have finished it."""
    recent = [level for _, level in levels[-_STUCK_STEPS:]]
    return len(recent) == _STUCK_STEPS and recent[0] * 0.8 < recent[-1] < 2 * FAINT_SOLID


def _levels(steps: Sequence[Step]) -> list[tuple[float, float]]:
    """Volume and measure of solid at the end of each recent step that showed some."""
    return [
        (step.volume_ml, math.exp(fmean(map(math.log, solids[-LOOKS_FOR_TREND:]))))
        for step in steps[-_RECENT_STEPS:]
        if (solids := [s.solid for s in solid_sights(step) if s.solid and s.solid > 0])
    ]
