"""How much solvent to add next."""

import math
from collections.abc import Callable, Sequence

from solscreen.titration.history import Step
from solscreen.titration.protocol import Policy, Protocol
from solscreen.titration.trend import near_end

_SOLIS_STEP_ML = 1.0
_SOLIS_CLEARING_STEP_ML = 0.5
_AFTER_UNSURE = 0.5


def _geometric(protocol: Protocol, steps: Sequence[Step]) -> float:
    return steps[-1].volume_ml * protocol.step_percent / 100


def _fixed(protocol: Protocol, steps: Sequence[Step]) -> float:
    clearing = any(near_end(steps[: index + 1]) for index in range(len(steps)))
    return _SOLIS_CLEARING_STEP_ML if clearing else _SOLIS_STEP_ML


_POLICIES: dict[Policy, Callable[[Protocol, Sequence[Step]], float]] = {
    "geometric": _geometric,
    "fixed": _fixed,
}


def next_dose_ml(protocol: Protocol, steps: Sequence[Step], *, unsure: bool) -> float:
    ml = _POLICIES[protocol.policy](protocol, steps) * (_AFTER_UNSURE if unsure else 1)
    return max(protocol.resolution_ml, settable(protocol, ml))


def smallest_dose_ml(protocol: Protocol) -> float:
    """The least that the policy will ever ask of the pump."""
    first = Step(protocol.first_ml, protocol.first_ml)
    if protocol.policy == "fixed":
        return min(protocol.first_ml, _SOLIS_CLEARING_STEP_ML * _AFTER_UNSURE)
    return next_dose_ml(protocol, [first], unsure=True)


def settable(protocol: Protocol, ml: float) -> float:
    """Rounded down to what the pump or pipette can be set to."""
    return round(math.floor(ml / protocol.resolution_ml + 1e-6) * protocol.resolution_ml, 6)
