"""How long adaptive dosing stays at a step that shows solid: as long as the pictures may change.

Right after a dose, the solid falls at a pace that the added solvent sets. Once it is surely falling
at a small part of that pace, only that part of the solvent is still unused.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from solscreen.titration.actions import Look
from solscreen.titration.estimate import earliest_end_ml
from solscreen.titration.history import Step
from solscreen.titration.protocol import Protocol
from solscreen.titration.trend import (
    LOOKS_FOR_TREND,
    delay_s,
    level_of,
    noise,
    solid_sights,
    steadiness,
)

_RECENT_STEPS = 4
_PACE_NOISE = 1.4
_SLOWEST_PACE = 0.012
_UNUSED = 1.8
_UNUSED_OF_THE_WAY = 1.2
_DELAYS = 4.0
_NEAR = 0.09
_LOOKS_IN_A_HOLD = 10
_LAST_LIFETIME = 3.0


def hold(
    protocol: Protocol, mass_mg: float, steps: Sequence[Step], *, is_last: bool
) -> Look | None:
    step = steps[-1]
    to_go = (earliest_end_ml(mass_mg, steps) or step.volume_ml) / step.volume_ml - 1
    if is_last:  # No later step will show how slowly this solid dissolves.
        slowest = 1 / (_LAST_LIFETIME * protocol.longest_wait_s)
    else:
        unused = _UNUSED * protocol.slow_dissolution_percent / 100 + _UNUSED_OF_THE_WAY * to_go
        slowest = unused * max(_pace(steps), _SLOWEST_PACE)
    series = [(s.stirred_s, s.solid) for s in solid_sights(step) if s.solid is not None]
    steady = steadiness(series, noise(steps))
    if steady and steady[1] > slowest:
        until_s = protocol.longest_wait_s
    else:
        until_s = protocol.near_end_wait_s if is_last or to_go < _NEAR else 0.0
        until_s = max(until_s, _DELAYS * delay_s(steps))
    if (left_s := min(until_s, protocol.longest_wait_s) - step.stirred_s) < 1e-6:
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
        doubt = _PACE_NOISE * noise(steps) * math.sqrt(2 * count / LOOKS_FOR_TREND)
        pace = max(pace, (fall - doubt) / exposure) if exposure else pace
    return pace
