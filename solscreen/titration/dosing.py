"""How much solvent to add next."""

from collections.abc import Sequence

from solscreen.titration.estimate import earliest_end_ml
from solscreen.titration.evidence import Outcome
from solscreen.titration.goals import deciding_volumes_ml
from solscreen.titration.history import Step
from solscreen.titration.protocol import Protocol
from solscreen.titration.trend import near_end

_SOLIS_STEP_ML = 1.0
_SOLIS_CLEARING_STEP_ML = 0.5
_AFTER_UNSURE = 0.5

_FINE_GROWTH = 1.06
_FINEST = 0.01
_FINEST_AFTER_UNSURE = 0.015
_THINNING = 0.2
_SPENT, _SPENT_IN_REFINING = 0.7, 0.35
"""Of the width that the allowances leave, the part that goes to the last step."""
_NEVER_NARROW_PERCENT = 30.0

# With `few_steps`:
_FEW_FINE_GROWTH = 1.14
_MOST_SMALL_STEPS = 4
_BOLD_FROM, _BOLD_GROWTH = 0.16, 1.4

# In refining:
_JUST_BELOW = 0.97
_OF_A_KNOWN_BRACKET = 0.1
_PAST_THE_BRACKET = 0.15

_GUESS_DOUBT = 3.0
"""A user's expected value may be this many times too low."""
_ROUNDING = 1.01
"""About what rounding both bounds outwards adds to a bracket."""


def first_dose_ml(protocol: Protocol, mass_mg: float) -> float:
    if deciding := deciding_volumes_ml(protocol, mass_mg):
        return deciding[0]
    ml, most_ml = 0.0, protocol.most_solvent_ml(mass_mg)
    if protocol.known_high_mg_ml:
        ml = min(_JUST_BELOW * mass_mg / protocol.known_high_mg_ml, most_ml)
    elif protocol.expected_mg_ml:
        ml = min(mass_mg / protocol.expected_mg_ml, most_ml) / _GUESS_DOUBT
    return protocol.settable(max(protocol.first_ml, ml))


def next_dose_ml(protocol: Protocol, mass_mg: float, steps: Sequence[Step], seen: Outcome) -> float:
    volume_ml, unsure = steps[-1].volume_ml, seen is Outcome.UNSURE
    for ml in deciding_volumes_ml(protocol, mass_mg):
        if ml > volume_ml + protocol.resolution_ml / 2:
            return max(smallest_dose_ml(protocol), protocol.settable(ml - volume_ml))
    if protocol.policy == "fixed":
        clearing = any(near_end(steps[: index + 1]) for index in range(len(steps)))
        ml = _SOLIS_CLEARING_STEP_ML if clearing else _SOLIS_STEP_ML
        ml *= _AFTER_UNSURE if unsure else 1
    elif protocol.policy == "geometric":
        ml = volume_ml * protocol.step_percent / 100 * (_AFTER_UNSURE if unsure else 1)
    elif seen is Outcome.SHALLOW:
        ml = volume_ml * max(_THINNING, protocol.step_percent / 100)
    elif unsure:
        fine = fine_growth(protocol, mass_mg) - 1
        ml = volume_ml * max(_AFTER_UNSURE * fine, _FINEST_AFTER_UNSURE)
    else:
        ml = volume_ml * (adaptive_growth(protocol, mass_mg, steps) - 1)
    return max(smallest_dose_ml(protocol), protocol.settable(ml))


def fine_growth(protocol: Protocol, mass_mg: float) -> float:
    """The last step's, as a ratio of volumes: a part of what the allowances leave of the precision.

    The rest is kept for an unsure step or a slow solid. Where the allowances leave little, much
    finer steps would cost doses and hardly narrow the bracket.
    """
    if protocol.precision_percent is None:
        return _FEW_FINE_GROWTH if protocol.few_steps else _FINE_GROWTH
    wanted, allowed = protocol.precision_percent / 100, protocol.allowances(mass_mg)
    left = (1 + wanted) / (allowed * _ROUNDING) - 1
    spent = _SPENT_IN_REFINING if protocol.known_high_mg_ml else _SPENT
    return 1 + max(_FINEST, spent * left, min(wanted, allowed - 1) * spent / 2)


def widest_hoped_percent(protocol: Protocol, mass_mg: float) -> float:
    """A bracket that is wider than this has missed the run's aim."""
    usual = protocol.allowances(mass_mg) * fine_growth(protocol, mass_mg) * _ROUNDING**2
    return protocol.precision_percent or min(100 * (usual - 1), _NEVER_NARROW_PERCENT)


def smallest_dose_ml(protocol: Protocol) -> float:
    """The least that the policy will ever ask of the pump."""
    if protocol.policy == "fixed":
        return min(protocol.first_ml, _SOLIS_CLEARING_STEP_ML * _AFTER_UNSURE)
    if protocol.policy == "adaptive":
        return protocol.settable(protocol.least_dose_ml + 0.999 * protocol.resolution_ml)
    ml = protocol.first_ml * protocol.step_percent / 100 * _AFTER_UNSURE
    return max(protocol.resolution_ml, protocol.settable(ml))


def adaptive_growth(protocol: Protocol, mass_mg: float, steps: Sequence[Step]) -> float:
    to_go = share_to_go(protocol, mass_mg, steps)
    if to_go is None:
        return 1 + protocol.step_percent / 100
    if protocol.few_steps and protocol.precision_percent is None:
        small = sum(step.dose_ml < _BOLD_FROM * step.volume_ml for step in steps)
        if to_go >= _BOLD_FROM:
            return max(_BOLD_GROWTH, 1 + to_go)
        if small >= _MOST_SMALL_STEPS:
            return 1 + protocol.step_percent / 100
    return max(fine_growth(protocol, mass_mg), 1 + to_go)


def share_to_go(protocol: Protocol, mass_mg: float, steps: Sequence[Step]) -> float | None:
    """How far the volume can very likely grow with solid still left; None if nothing tells."""
    volume_ml, shares = steps[-1].volume_ml, []
    if end_ml := earliest_end_ml(mass_mg, steps):
        shares.append(end_ml / volume_ml - 1)
    if protocol.known_low_mg_ml and protocol.known_high_mg_ml:
        left = mass_mg / protocol.known_low_mg_ml / volume_ml - 1
        if left > -_PAST_THE_BRACKET:
            shares.append(max(0.0, left) * _OF_A_KNOWN_BRACKET)
    return min(shares, default=None)
