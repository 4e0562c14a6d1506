"""Tells solid that could not dissolve from solid that had not dissolved yet.

Suppose that some volume was already enough. From there on, the solid would have fallen in step with
the solvent to spare and the time, and never faster late than early. So pictures that stay steady,
and then fall quickly after a dose, prove that the volume was too little.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from solscreen.titration.history import Sight, Step
from solscreen.titration.trend import LOOKS_FOR_TREND, noise, solid_sights, steadiness
from solscreen.titration.verdict import FAINT_SOLID, State

_LAG_MARGIN = 1.5
_STEPS_BACK = 4
_STEPS_IN_VIEW = 12

_LEAST_ALLOWANCE = 0.002
_WIDENING = 1.1
_MOST_ALLOWANCE = 10.0
_EXCESS = 2.0

_CAUTION = 1.4
"""The later fall must be this many times as fast, since the measure is no straight scale."""
_LATER_DEVIATIONS = 2.0
_VANISHES_AT = 0.3 * FAINT_SOLID
_THINNING_POWER = 0.5
_SLOWEST_PER_S = 0.0025
"""The pace of a solid that takes twenty minutes in ample solvent. None is taken as slower."""


def can_be_timed(step: Step) -> bool:
    times = {sight.stirred_s for sight in solid_sights(step) if sight.solid is not None}
    return len(times) >= LOOKS_FOR_TREND


def lag_allowance(steps: Sequence[Step], settled: Sequence[int], least: float) -> float | None:
    """By what share the last settled step may have held more solvent than it needed.

    None where the pictures prove no volume to be too little.
    """
    last_ml, scatter = steps[settled[-1]].volume_ml, noise(steps)
    allowance = least
    while allowance < _MOST_ALLOWANCE:
        ml = last_ml / (1 + max(allowance, _LEAST_ALLOWANCE))
        if any(_too_little(ml, steps, index, scatter) for index in settled[-_STEPS_BACK:]):
            # The first to pass of many noisy tries errs low, and more so the more there were.
            return least + _EXCESS * (allowance - least)
        allowance = max(allowance, _LEAST_ALLOWANCE) * _WIDENING
    return None


def lasting(steps: Sequence[Step], settled: list[int]) -> list[int]:
    """For want of a measure: the steps whose solid lasted well beyond what it later took to go."""
    later = steps[settled[-1] + 1 :] if settled else []
    lag_s = max((sight.stirred_s for step in later for sight in solid_sights(step)), default=0.0)
    kept, lasted_s = list(settled), 0.0
    while kept and (lasted_s := lasted_s + steps[kept[-1]].stirred_s) < _LAG_MARGIN * lag_s:
        kept.pop()
    return kept


def _too_little(ml: float, steps: Sequence[Step], index: int, scatter: float) -> bool:
    """Whether the solid was too steady, up to step `index`, for `ml` to have been enough."""
    spare = [step for step in steps[: index + 1][-_STEPS_IN_VIEW:] if step.volume_ml > ml]
    before = [
        (exposure, sight.solid)
        for exposure, _, sight in _exposed(ml, spare)
        if sight.state is State.UNDISSOLVED and sight.solid is not None
    ]
    if not (steady := steadiness(before, scatter)):
        return False
    level, fastest = steady
    here_ml = steps[index].volume_ml
    # With little to spare, what is left is small grains, which lose a larger share each second.
    if fastest < _SLOWEST_PER_S / (1 - ml / here_ml) ** (1 / 3):
        return True
    later = [
        # More solvent thins a haze without dissolving any of it.
        (exposure, sight.solid * (volume_ml / here_ml) ** _THINNING_POWER)
        for exposure, volume_ml, sight in _exposed(ml, steps[index + 1 :])
        if sight.state is not State.UNUSABLE and sight.solid is not None
    ]
    for end in range(1, len(later) + 1):
        exposures, solids = zip(*later[max(0, end - LOOKS_FOR_TREND) : end], strict=True)
        doubt = math.exp(_LATER_DEVIATIONS * scatter / math.sqrt(len(solids)))
        most = fmean(max(solid * doubt, _VANISHES_AT) for solid in solids)
        if level - most > _CAUTION * level * fastest * fmean(exposures):
            return True
    return False


def _exposed(ml: float, steps: Sequence[Step]) -> Iterator[tuple[float, float, Sight]]:
    """Each sight, with the time so far weighted by the share of the solvent beyond `ml`."""
    so_far = 0.0
    for step in steps:
        share = 1 - ml / step.volume_ml
        for sight in step.sights:
            yield so_far + share * sight.stirred_s, step.volume_ml, sight
        so_far += share * step.stirred_s
