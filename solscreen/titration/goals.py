"""Screening against a threshold or the USP classes: only a few volumes decide either."""

from collections.abc import Sequence

from solscreen.titration import units
from solscreen.titration.protocol import TitrationSettings

_HAIR = 1e-6


def limits_mg_ml(protocol: TitrationSettings) -> Sequence[float]:
    """Empty where the run is to find the solubility itself."""
    if protocol.threshold_mg_ml:
        return [protocol.threshold_mg_ml]
    return units.USP_LIMITS_MG_ML if protocol.usp_class else []


def proves_above_ml(protocol: TitrationSettings, mass_mg: float, mg_ml: float) -> float:
    """Clear at this volume or less, the solubility is above `mg_ml`, whatever the allowances."""
    return protocol.low_mg(mass_mg) / units.round_up(mg_ml * (1 + _HAIR))


def proves_below_ml(protocol: TitrationSettings, mass_mg: float, mg_ml: float) -> float:
    """With solid left at this volume or more, the solubility is below `mg_ml`."""
    least_ml = protocol.high_mg(mass_mg) / units.round_down(mg_ml * (1 - _HAIR))
    least_ml += protocol.lost_ml(3 * protocol.longest_wait_s, doses=2)  # Two waits, and settling.
    return protocol.settable(least_ml + protocol.resolution_ml)


def deciding_volumes_ml(protocol: TitrationSettings, mass_mg: float) -> list[float]:
    """Those that the camera can judge and the vial can hold, rising."""
    volumes = set()
    for mg_ml in limits_mg_ml(protocol):
        volumes.add(protocol.settable(proves_above_ml(protocol, mass_mg, mg_ml)))
        volumes.add(max(protocol.first_ml, proves_below_ml(protocol, mass_mg, mg_ml)))
    most_ml = protocol.most_solvent_ml(mass_mg)
    return sorted(ml for ml in volumes if protocol.first_ml <= ml <= most_ml)


def may_decide(protocol: TitrationSettings, mass_mg: float, volume_ml: float) -> bool:
    """Whether a screen's answer hangs on what this volume does."""
    volumes = deciding_volumes_ml(protocol, mass_mg)
    if not volumes or volume_ml > 1.1 * volumes[-1]:
        return False
    return bool(protocol.threshold_mg_ml) or volume_ml >= volumes[-1] - _HAIR


def reaches(threshold_mg_ml: float, low: float | None, high: float | None) -> bool | None:
    """None where the bracket does not settle it."""
    if low is not None and low >= threshold_mg_ml:
        return True
    return False if high is not None and high < threshold_mg_ml else None
