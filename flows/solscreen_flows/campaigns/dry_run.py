"""What a campaign is likely to need: solid, solvent and time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from functools import lru_cache

from pydantic import BaseModel

from solscreen.titration.forecast import Forecast, forecast
from solscreen.titration.protocol import Protocol
from solscreen.titration.status import Source
from solscreen_flows.campaigns.planning import Plan, Planned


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
    """By the expected solubility. Without one, these are the same as the most."""
    doses: int
    minutes: float
    most_solvent_ml: float
    """If the solid lasts to the end."""
    most_minutes: float


@dataclass(frozen=True)
class Needs:
    """Each pair is the likely amount and the most."""

    solid_mg: dict[str, float]
    solvent_ml: dict[str, tuple[float, float]]
    hours: tuple[float, float]

    def in_words(self) -> dict[str, str]:
        solvents = (f"{up_to(*ml, 0)} mL of {name}" for name, ml in self.solvent_ml.items())
        return {
            "Solid": "; ".join(f"{mg:g} mg of {name}" for name, mg in self.solid_mg.items()),
            "Solvent": "; ".join(solvents),
            "Time": f"{up_to(*self.hours, 1)} h, if the solids dissolve quickly. Changing vials, "
            "heating, flushing and refinement come on top.",
        }


def up_to(likely: float, most: float, digits: int) -> str:
    limit = f"up to {most:.{digits}f}"
    return f"{likely:.{digits}f} ({limit})" if likely < most else limit


def estimates(plan: Plan) -> list[Estimate]:
    return [_estimate(number, row) for number, row in enumerate(plan.rows, 1)]


def needs_of(rows: Sequence[Estimate]) -> Needs:
    names: dict[str, str] = {}

    def one_name(name: str, taken_as: str | None) -> str:
        return names.setdefault((taken_as or name).casefold(), name)

    solid_mg: dict[str, float] = defaultdict(float)
    solvent_ml: dict[str, tuple[float, float]] = {}
    for row in rows:
        solid_mg[one_name(row.solute, row.solute_taken_as)] += row.mass_mg
        likely, most = solvent_ml.get(name := one_name(row.solvent, row.solvent_taken_as), (0, 0))
        solvent_ml[name] = (likely + row.solvent_ml, most + row.most_solvent_ml)
    hours = (_hours(rows, lambda row: row.minutes), _hours(rows, lambda row: row.most_minutes))
    return Needs(solid_mg, solvent_ml, hours)


def _hours(rows: Sequence[Estimate], minutes: Callable[[Estimate], float]) -> float:
    """Each row goes to whichever of its benches is free first."""
    busy: dict[str, float] = defaultdict(float)
    for row in sorted(rows, key=lambda row: len(row.benches)):
        busy[min(row.benches, key=busy.__getitem__)] += minutes(row)
    return max(busy.values()) / 60


def _estimate(number: int, row: Planned) -> Estimate:
    run, protocol = row.run, Protocol.model_validate(row.run.protocol)
    # Each forecast plays a whole titration, so like masses share one.
    mass_mg = float(Context(2, ROUND_CEILING).create_decimal(repr(run.mass_mg)))
    likely = _forecast(protocol, mass_mg, protocol.expected_mg_ml)
    worst = _forecast(protocol, mass_mg, None)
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
        solvent_ml=round(likely.solvent_ml, 2),
        doses=likely.doses,
        minutes=round(likely.seconds / 60, 1),
        most_solvent_ml=round(max(likely.solvent_ml, worst.solvent_ml), 2),
        most_minutes=round(max(likely.seconds, worst.seconds) / 60, 1),
    )


@lru_cache(maxsize=256)
def _forecast(protocol: Protocol, mass_mg: float, mg_ml: float | None) -> Forecast:
    return forecast(protocol, mass_mg, mg_ml)
