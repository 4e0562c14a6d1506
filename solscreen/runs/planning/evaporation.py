"""What a run is to allow for evaporation, fixed when it is planned."""

from typing import Any

from solscreen.chemistry.volatility import vapour
from solscreen.titration import units
from solscreen.titration.compound import Compound, metered_c
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.vials import USUAL, VIALS, size_of

LOSSES = ("evaporation_ml_h", "evaporation_ml_dose", "vapour_ml")
_OPEN_FOR_A_DOSE_S = 30.0


def with_evaporation(
    protocol: TitrationSettings,
    solvent: Compound,
    celsius: float,
    room_c: float,
    *,
    closed: bool,
    by_pipette: bool = False,
) -> TitrationSettings:
    """A rate that the lab has measured, and put in the protocol, stands."""
    above = vapour(solvent, celsius)
    open_ml_h = above.open_ml_h(_bore_mm(protocol), metered_c(room_c))
    losses: dict[str, Any] = {
        "evaporation_ml_h": 0.0 if closed else open_ml_h,
        "evaporation_ml_dose": open_ml_h * _OPEN_FOR_A_DOSE_S / 3600 * (closed and by_pipette),
        "vapour_ml": above.in_air_ml(protocol.capacity_ml),
    }
    unset = losses.keys() - protocol.model_fields_set
    return protocol.model_copy(
        update={name: losses[name] and units.round_up(losses[name]) for name in unset}
    )


def _bore_mm(protocol: TitrationSettings) -> float:
    """A small capacity alone may be a large vial that is to be kept nearly empty."""
    if size := size_of(protocol.vial):
        return size.bore_mm
    usual = VIALS[USUAL]
    return float(usual.bore_mm * max(1.0, protocol.capacity_ml / usual.capacity_ml) ** (1 / 3))
