"""How long adaptive dosing stays at a step that shows solid: as long as the pictures may change.

Right after a dose, the solid falls at a pace that the added solvent sets. Once it is surely falling
at a small part of that pace, only that part of the solvent is still unused.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from solscreen.titration.actions import Look
from solscreen.titration.dosing import fine_growth, share_to_go
from solscreen.titration.goals import gives_high_bound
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
_PACE_DEVIATIONS = 1.6
_LEAST_PACE_PER_S = 0.011
_UNUSED_ALLOWANCES = 2.0
_UNUSED_OF_THE_WAY = 3.0
"""Far from the end, a step need not settle: the next will finish its work."""
_NEARLY_FINE = 0.025
_LOOKS_IN_A_HOLD = 10
_STILL_FOR_WAITS = 3.0


def hold(
    protocol: Protocol, mass_mg: float, steps: Sequence[Step], *, is_last: bool
) -> Look | None:
    """The next look at this step, or None if it is time to dose."""
    step = steps[-1]
    to_go = share_to_go(protocol, mass_mg, steps) or 0.0
    is_near = 1 + to_go < fine_growth(protocol, mass_mg) + _NEARLY_FINE
    is_near |= protocol.known_low_mg_ml is not None
    # No small step will follow one of these, to show how fast this solid can dissolve.
    stands_alone = is_last or gives_high_bound(protocol, mass_mg, step.volume_ml)
    if stands_alone:
        steady_per_s = 1 / (_STILL_FOR_WAITS * protocol.longest_wait_s)
    else:
        unused = _UNUSED_ALLOWANCES * protocol.slow_dissolution_percent / 100
        unused += 0 if is_near else _UNUSED_OF_THE_WAY * to_go
        steady_per_s = unused * max(_pace(steps), _LEAST_PACE_PER_S)
    series = [(s.stirred_s, s.solid) for s in solid_sights(step) if s.solid is not None]
    steady = steadiness(series, noise(steps))
    if steady and steady[1] > steady_per_s:
        until_s = protocol.longest_wait_s
    else:
        until_s = protocol.near_end_wait_s if stands_alone or is_near else 0.0
    if (left_s := until_s - step.stirred_s) < 1e-6:
        return None
    stir_s = max(protocol.wait_s / LOOKS_FOR_TREND, step.stirred_s // _LOOKS_IN_A_HOLD)
    return Look(min(stir_s, left_s))


def _pace(steps: Sequence[Step]) -> float:
    """How fast the measure surely fell after recent doses, per second and share of solvent."""
    fall = exposure = pace = 0.0
    pairs = reversed(list(pairwise(steps[-_RECENT_STEPS - 1 :])))
    for count, (before, step) in enumerate(pairs, 1):
        last, first = solid_sights(before)[-LOOKS_FOR_TREND:], solid_sights(step)[:LOOKS_FOR_TREND]
        if not (last and first):
            break
        fall += fmean(level_of(s.solid) for s in last) - fmean(level_of(s.solid) for s in first)
        exposure += fmean(s.stirred_s for s in first) * step.dose_ml / step.volume_ml
        doubt = _PACE_DEVIATIONS * noise(steps) * math.sqrt(2 * count / LOOKS_FOR_TREND)
        pace = max(pace, (fall - doubt) / exposure) if exposure else pace
    return pace
