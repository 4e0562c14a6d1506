"""What a campaign is likely to need: solid, solvent and time."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from functools import lru_cache

from pydantic import BaseModel

from solscreen.campaigns.planning import Plan, Planned
from solscreen.titration.forecast import Forecast, forecast, solvent_limit_ml
from solscreen.titration.goals import limits_mg_ml
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.reach import measurable_mg_ml
from solscreen.titration.status import Source
from solscreen.titration.units import span


class Estimate(BaseModel, use_attribute_docstrings=True):
    row: int
    solute: str
    solvent: str
    mass_mg: float
    temperature_c: float
    replicate: int
    benches: list[str]
    source: Source
    solute_taken_as: str | None
    solvent_taken_as: str | None
    solvent_ml: float
    """By the expected solubility. Without one, for a solid that lasts to the end."""
    doses: int
    minutes: float
    most_solvent_ml: float
    """A limit: no more goes into the vial, on any of its benches."""
    most_minutes: float
    """If the solid lasts to the end. An estimate: a slow solid or unsure steps take longer."""
    measurable_mg_ml: tuple[float, float] | None
    """What this mass and vial can bracket, on any of its benches. Beyond, it gives one bound."""
    advice: list[str]
    """Where another mass would serve better."""

    @property
    def measurable(self) -> str:
        return span(*self.measurable_mg_ml) if self.measurable_mg_ml else "one bound only"


@dataclass(frozen=True)
class Needs:
    solid_mg: dict[str, float]
    solvent_ml: dict[str, tuple[float, float]]
    """The likely amount, and the limit."""
    hours: tuple[float, float]
    """The likely time, and that if every solid lasts to the end."""

    def in_words(self) -> dict[str, str]:
        solvents = (f"{up_to(*ml, 0)} mL of {name}" for name, ml in self.solvent_ml.items())
        return {
            "Solid": "; ".join(f"{mg:g} mg of {name}" for name, mg in self.solid_mg.items()),
            "Solvent": "; ".join(solvents) + ". Flushing comes on top.",
            "Time": f"{about(*self.hours, 1)} h. Slow solids, changing vials, heating, flushing "
            "and refinement come on top.",
        }


def up_to(likely: float, most: float, digits: int) -> str:
    """Both are rounded up, since somebody will fill a bottle by them."""
    usual, limit = (
        f"{math.ceil(round(ml * 10**digits, 6)) / 10**digits:.{digits}f}" for ml in (likely, most)
    )
    return f"up to {limit}" if usual == limit else f"{usual} (up to {limit})"


def about(likely: float, lasting: float, digits: int) -> str:
    """For a time, which has no useful limit."""
    usual, longer = (f"{time:.{digits}f}" for time in (likely, lasting))
    return f"about {usual}" if usual == longer else f"about {usual} to {longer}"


def estimates(plan: Plan) -> list[Estimate]:
    return [_estimate(number, row) for number, row in enumerate(plan.rows, 1)]


def needs_of(rows: Sequence[Estimate], refine: bool = False) -> Needs:
    vials = 2 if refine else 1
    names: dict[str, str] = {}

    def one_name(name: str, taken_as: str | None) -> str:
        return names.setdefault((taken_as or name).casefold(), name)

    solid_mg: dict[str, float] = defaultdict(float)
    solvent_ml: dict[str, tuple[float, float]] = {}
    for row in rows:
        solid_mg[one_name(row.solute, row.solute_taken_as)] += row.mass_mg
        likely, most = solvent_ml.get(name := one_name(row.solvent, row.solvent_taken_as), (0, 0))
        solvent_ml[name] = (likely + row.solvent_ml, most + vials * row.most_solvent_ml)
    hours = (_hours(rows, lambda row: row.minutes), _hours(rows, lambda row: row.most_minutes))
    return Needs(solid_mg, solvent_ml, hours)


def _hours(rows: Sequence[Estimate], minutes: Callable[[Estimate], float]) -> float:
    """Each row goes to whichever of its benches is free first."""
    busy: dict[str, float] = defaultdict(float)
    for row in sorted(rows, key=lambda row: len(row.benches)):
        busy[min(row.benches, key=busy.__getitem__)] += minutes(row)
    return max(busy.values()) / 60


def _estimate(number: int, row: Planned) -> Estimate:
    run, protocol = row.run, TitrationSettings.model_validate(row.run.protocol)
    # Each forecast plays a whole titration, so like masses share one.
    mass_mg = float(Context(2, ROUND_CEILING).create_decimal(repr(run.mass_mg)))
    likely = _forecast(protocol, mass_mg, protocol.expected_mg_ml)
    worst = _forecast(protocol, mass_mg, None)
    # The mass is a target, and less solid, or a refinement's, leaves more room.
    protocols = [TitrationSettings.model_validate(each.protocol) for each in row.runs.values()]
    most_ml = max(solvent_limit_ml(each, mass_mg=0) for each in protocols)
    fills_vial = not (protocol.expected_mg_ml or limits_mg_ml(protocol))
    return Estimate(
        row=number,
        solute=run.solute.name,
        solvent=run.solvent.name,
        mass_mg=run.mass_mg,
        temperature_c=run.temperature_c,
        replicate=row.replicate,
        benches=row.benches,
        source=Source(run.source),
        solute_taken_as=run.solute.resolved_name,
        solvent_taken_as=run.solvent.resolved_name,
        solvent_ml=most_ml if fills_vial else min(round(likely.solvent_ml, 2), most_ml),
        doses=likely.doses,
        minutes=round(likely.seconds / 60, 1),
        most_solvent_ml=most_ml,
        most_minutes=round(max(likely.seconds, worst.seconds) / 60, 1),
        measurable_mg_ml=_measurable_on_all(protocols, run.mass_mg),
        advice=row.advice,
    )


def _measurable_on_all(
    protocols: Sequence[TitrationSettings], mass_mg: float
) -> tuple[float, float] | None:
    ranges = [measurable_mg_ml(each, mass_mg) or (math.inf, 0.0) for each in protocols]
    least, most = max(low for low, _ in ranges), min(high for _, high in ranges)
    return (least, most) if least < most else None


@lru_cache(maxsize=256)
def _forecast(protocol: TitrationSettings, mass_mg: float, mg_ml: float | None) -> Forecast:
    return forecast(protocol, mass_mg, mg_ml)
