"""The solubilities that a mass in a vial can bracket."""

from solscreen.titration import units
from solscreen.titration.protocol import TitrationSettings


def measurable_mg_ml(protocol: TitrationSettings, mass_mg: float) -> tuple[float, float] | None:
    """From what clears in a full vial to what leaves solid in sight after the first dose.

    None where there is no such range, or the run is a replay.
    """
    seen_mg = mass_mg - protocol.weighing_error_mg - protocol.faintest_solid_mg
    full_ml = protocol.settable(protocol.most_solvent_ml(mass_mg))
    if protocol.recording or seen_mg <= 0 or full_ml <= 0:
        return None
    least, most = units.round_up(mass_mg / full_ml), units.round_down(seen_mg / protocol.first_ml)
    return (least, most) if least < most else None
