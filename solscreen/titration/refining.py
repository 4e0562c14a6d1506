"""Plans a fresh vial that narrows an earlier bracket."""

from typing import Any

from solscreen.titration.forecast import heaviest_mg, round_mass
from solscreen.titration.goals import reaches
from solscreen.titration.protocol import LONGEST_S, TitrationSettings
from solscreen.titration.result import Result

PRECISION_PERCENT = 10.0

_UNSEEN_SHARE = 0.005
"""Of the mass, that weighing and unseen solid should come to."""
_LEAST_UNSEEN_MULTIPLE = 5
_FULLEST = 0.9
_WORTH_ANOTHER_VIAL = 1.5
_WAITS = ("wait_s", "near_end_wait_s", "longest_wait_s")


def is_within(result: Result, percent: float) -> bool:
    low, high = result.low_mg_ml, result.high_mg_ml
    return low is not None and high is not None and high / low <= 1 + percent / 100 + 1e-9


def open_threshold_mg_ml(protocol: TitrationSettings, result: Result) -> float | None:
    """The run's threshold, if it was left undecided."""
    mg_ml = protocol.threshold_mg_ml
    return mg_ml if mg_ml and reaches(mg_ml, result.low_mg_ml, result.high_mg_ml) is None else None


def better_mass_mg(protocol: TitrationSettings, result: Result) -> float | None:
    """None where no mass that the vial and the camera allow would tell more."""
    low, high = result.low_mg_ml, result.high_mg_ml
    unseen_mg = protocol.faintest_solid_mg + 2 * protocol.weighing_error_mg
    full_ml = _FULLEST * protocol.capacity_ml
    if mg_ml := open_threshold_mg_ml(protocol, result):
        mg = max(unseen_mg / _UNSEEN_SHARE, 4 * protocol.first_ml * mg_ml)
        return round_mass(min(mg, heaviest_mg(protocol), 0.9 * full_ml / (1 / mg_ml + 1 / 1000)))
    if low is None:
        assert high is not None
        mg = max(2 * protocol.first_ml * high, _LEAST_UNSEEN_MULTIPLE * unseen_mg)
        return round_mass(mg) if _WORTH_ANOTHER_VIAL * mg / high < full_ml else None
    most_mg = min(heaviest_mg(protocol), full_ml / (1 / low + 1 / 1000))
    if high is None:
        reach = most_mg / protocol.first_ml / low
        return round_mass(most_mg) if reach > _WORTH_ANOTHER_VIAL else None
    return round_mass(min(most_mg, max(unseen_mg / _UNSEEN_SHARE, 4 * protocol.first_ml * high)))


def refining_settings(protocol: TitrationSettings, result: Result) -> dict[str, Any]:
    """What changes from the earlier protocol. Longer waits earn a smaller allowance for lag."""
    longer = 3 if "still_dissolving" in result.flags else 2
    return {name: min(longer * getattr(protocol, name), LONGEST_S) for name in _WAITS} | {
        "policy": "adaptive",
        "precision_percent": min(protocol.precision_percent or 100, PRECISION_PERCENT),
        "slow_dissolution_percent": protocol.slow_dissolution_percent / 2,
        "known_low_mg_ml": result.low_mg_ml,
        "known_high_mg_ml": result.high_mg_ml,
        "expected_mg_ml": None,
        "threshold_mg_ml": open_threshold_mg_ml(protocol, result),
        "usp_class": False,
        "time_budget_min": None,
    }
