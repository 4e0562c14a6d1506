"""From a history to a bracket. Doubt widens it and never shifts it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from solscreen.titration import units
from solscreen.titration.compound import Compound
from solscreen.titration.evidence import Evidence, Outcome, weigh_all
from solscreen.titration.history import Step
from solscreen.titration.protocol import Protocol
from solscreen.titration.trend import solid_sights, stuck_residue_start

Kind = Literal["between", "at_least", "below"]
Flag = Literal["unconfirmed", "possible_impurity", "still_dissolving", "unsure_steps", "withdrawn"]

_LAG_MARGIN = 1.5

FLAG_MEANINGS: dict[Flag, str] = {
    "unconfirmed": "No later photograph confirms the clear one that gives the low bound.",
    "possible_impurity": "A faint residue stayed the same while the volume doubled. It may be an "
    "impurity, so those steps give no high bound.",
    "still_dissolving": "The solid dissolved slowly, so the last steps that held it give no high "
    "bound. Longer waits would narrow the bracket.",
    "unsure_steps": "Steps that could not be judged lie inside the bracket and widen it.",
    "withdrawn": "The vial looked clear at an earlier step, but solid showed again.",
}


@dataclass(frozen=True)
class Result:
    """Apparent solubility, per mL of solvent added."""

    kind: Kind
    low_mg_ml: float | None
    high_mg_ml: float | None
    last_undissolved_ml: float | None
    first_clear_ml: float | None
    usp_term: str
    low_mol_l: float | None
    high_mol_l: float | None
    low_g_100g: float | None
    high_g_100g: float | None
    low_mole_fraction: float | None
    high_mole_fraction: float | None
    hold_s: float | None
    """How long the solid was stirred at the step that gives the high bound."""
    measured_c: float | None
    """The mean temperature read at the steps that give the bounds."""
    flags: tuple[Flag, ...]


@dataclass(frozen=True)
class EndPoint:
    last_solid: Step | None
    first_clear: Step | None
    flags: tuple[Flag, ...]


def find_end_point(protocol: Protocol, steps: Sequence[Step]) -> EndPoint:
    evidence = weigh_all(protocol, steps)
    seen = _where(evidence, Outcome.SOLID, Outcome.DISSOLVING)
    all_clear = _where(evidence, Outcome.CLEAR)
    clear = [index for index in all_clear if not seen or index > seen[-1]]
    sure = _where(evidence, Outcome.SOLID)
    if (stuck := stuck_residue_start(steps)) is not None:
        sure = [index for index in sure if index < stuck]
    if stuck is None:
        sure = _outlasting_the_lag(steps, sure)
    slow = stuck is None and sure[-1:] != seen[-1:]

    inside = evidence[sure[-1] if sure else 0 : clear[0] if clear else None]
    raised: dict[Flag, bool] = {
        "unconfirmed": bool(protocol.recording) and len(clear) == 1,
        "possible_impurity": stuck is not None,
        "still_dissolving": slow,
        "unsure_steps": bool(_where(inside, Outcome.UNSURE, Outcome.SHALLOW, Outcome.UNUSABLE)),
        "withdrawn": clear != all_clear,
    }
    return EndPoint(
        steps[sure[-1]] if sure else None,
        steps[clear[0]] if clear else None,
        tuple(flag for flag, is_raised in raised.items() if is_raised),
    )


def _outlasting_the_lag(steps: Sequence[Step], settled: list[int]) -> list[int]:
    """The settled steps whose solid cannot have been mere lag behind the doses.

    A later step, where solid showed and then went, tells how long dissolving can take. Solid
    counts only if it then went on to last well beyond that.
    """
    later = steps[settled[-1] + 1 :] if settled else []
    lag_s = max((sight.stirred_s for step in later for sight in solid_sights(step)), default=0.0)
    kept, lasted_s = list(settled), 0.0
    while kept and (lasted_s := lasted_s + steps[kept[-1]].stirred_s) < _LAG_MARGIN * lag_s:
        kept.pop()
    return kept


def bracket(
    protocol: Protocol, end: EndPoint, mass_mg: float, solute: Compound, solvent: Compound
) -> Result | None:
    """None where there is no evidence for either bound."""
    low = _low_mg_ml(protocol, mass_mg, end.first_clear)
    high = _high_mg_ml(protocol, mass_mg, end.last_solid)
    if low is None and high is None:
        return None

    def in_unit(
        convert: Callable[[float, Compound, Compound], float | None],
    ) -> tuple[float | None, float | None]:
        least = low and convert(low, solute, solvent)
        most = high and convert(high, solute, solvent)
        return least and units.round_down(least), most and units.round_up(most)

    low_mg_ml, high_mg_ml = in_unit(lambda mg_ml, *_: mg_ml)
    readings = [
        sight.temperature_c
        for step in (end.last_solid, end.first_clear)
        if step
        for sight in step.sights
        if sight.temperature_c is not None
    ]
    return Result(
        "between" if low and high else "at_least" if low else "below",
        low_mg_ml,
        high_mg_ml,
        end.last_solid.volume_ml if end.last_solid else None,
        end.first_clear.volume_ml if end.first_clear else None,
        units.usp_term(low_mg_ml, high_mg_ml),
        *in_unit(units.mol_per_l),
        *in_unit(units.g_per_100_g),
        *in_unit(units.mole_fraction),
        hold_s=(round(end.last_solid.stirred_s) or None) if end.last_solid else None,
        measured_c=round(fmean(readings), 1) if readings else None,
        flags=end.flags,
    )


def _low_mg_ml(protocol: Protocol, mass_mg: float, clear: Step | None) -> float | None:
    surely_dissolved_mg = mass_mg - protocol.weighing_error_mg - protocol.faintest_solid_mg
    if clear is None or surely_dissolved_mg <= 0:
        return None
    return surely_dissolved_mg / (clear.volume_ml * (1 + protocol.dosing_error_percent / 100))


def _high_mg_ml(protocol: Protocol, mass_mg: float, solid: Step | None) -> float | None:
    if solid is None:
        return None
    least_ml = solid.volume_ml * (1 - protocol.dosing_error_percent / 100)
    lag = 1 + protocol.slow_dissolution_percent / 100
    return (mass_mg + protocol.weighing_error_mg) / least_ml * lag


def _where(evidence: Sequence[Evidence], *outcomes: Outcome) -> list[int]:
    return [index for index, shown in enumerate(evidence) if shown in outcomes]
