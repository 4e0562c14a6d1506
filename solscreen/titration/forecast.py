"""What a titration is likely to need, before it starts."""

import math
from dataclasses import dataclass

from solscreen.titration import units
from solscreen.titration.actions import Dose, Look
from solscreen.titration.decide import next_action
from solscreen.titration.history import History, Sight
from solscreen.titration.protocol import SOLID_MG_ML, Protocol
from solscreen.titration.verdict import State, solid_of

_WEIGHABLE_MG = 10.0
_USP_MG_PER_FIRST_ML = 150.0
"""It puts the limits at 100, 33 and 10 mg/mL within 1.5 to 15 times the first dose."""
_MOST_OF_THE_VIAL = 0.2


@dataclass(frozen=True)
class Forecast:
    solvent_ml: float
    doses: int
    seconds: float
    """Stirring and settling, for a solid that dissolves quickly."""


def forecast(protocol: Protocol, mass_mg: float, mg_ml: float | None) -> Forecast:
    """Plays the rules against a perfect eye. With no solubility given, the vial is filled."""
    history, seconds = History(), 0.0
    while isinstance(action := next_action(protocol, mass_mg, history), Dose | Look):
        if isinstance(action, Dose):
            history.add_stroke(history.dosing_step, action.ml, 0)
            continue
        step = history.steps[-1]
        left_mg = max(0.0, mass_mg - step.volume_ml * (mg_ml or mass_mg / protocol.capacity_ml))
        state = State.UNDISSOLVED if left_mg else State.DISSOLVED
        step.sights.append(Sight(state, step.stirred_s + action.stir_s, solid_of(left_mg)))
        seconds += action.stir_s + (protocol.settle_s if action.stir_s else 0)
    return Forecast(history.volume_ml, len(history.steps), seconds)


def suggested_mass_mg(protocol: Protocol, expected_mg_ml: float | None = None) -> float | None:
    """A mass that clears in the middle of the vial's range, or that suits the protocol's goal."""
    if protocol.usp_class:
        mg = _USP_MG_PER_FIRST_ML * protocol.first_ml
    elif mg_ml := protocol.threshold_mg_ml or expected_mg_ml:
        middle_ml = math.sqrt(protocol.first_ml * protocol.capacity_ml)
        # A poor solvent gets more than that, since what the camera misses weighs on a small mass.
        worthwhile_mg = max(_WEIGHABLE_MG, 20 * protocol.faintest_solid_mg)
        mg = max(mg_ml * middle_ml, min(worthwhile_mg, mg_ml * protocol.capacity_ml / 2))
    else:
        return None
    return round_mass(min(mg, heaviest_mg(protocol)))


def heaviest_mg(protocol: Protocol) -> float:
    return _MOST_OF_THE_VIAL * protocol.capacity_ml * SOLID_MG_ML


def round_mass(mg: float) -> float:
    return units.round_down(float(f"{mg:.2g}"))
