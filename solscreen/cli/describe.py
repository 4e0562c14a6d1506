"""A run in plain language."""

from collections.abc import Iterator

from solscreen.bench.simulator.vial import ENTHALPY_J_MOL, REFERENCE_C
from solscreen.cli.output import duration
from solscreen.titration.compound import Compound
from solscreen.titration.protocol import Protocol
from solscreen.titration.questions import DONE, Topic
from solscreen.titration.result import FLAG_MEANINGS, Result
from solscreen.titration.status import FINAL, Source, Status
from solscreen.titration.units import span
from solscreen_db.records import RunRecord

_MARKS = {
    Source.SIMULATED: "SIMULATED: no real vial was used. This is not a measurement.",
    Source.REPLAYED: "REPLAYED from a recording. This is not a new measurement.",
}


def heading(run: RunRecord) -> str:
    lines = [
        f"Run {run.id}: {run.mass_mg:g} mg of {run.solute} in {run.solvent}, on {run.bench}",
        _MARKS.get(run.source),
        f"Solute:  {_identity(run.resolved_solute, 'give --molar-mass for molar units')}",
        f"Solvent: {_identity(run.resolved_solvent, 'so no g per 100 g or mole fraction')}",
    ]
    return "\n".join(filter(None, lines))


def outcome(run: RunRecord) -> str:
    lines = [
        *(_result(run, run.result) if run.result else []),
        *_simulator_truth(run),
        *_status(run),
        run.warning and f"WARNING: {run.warning}",
        _MARKS.get(run.source),
    ]
    return "\n".join(filter(None, lines))


def _identity(compound: Compound, if_unknown: str) -> str:
    facts = [
        compound.cas and f"CAS {compound.cas}",
        compound.molar_mass_g_mol and f"{compound.molar_mass_g_mol:.2f} g/mol",
        compound.density_g_ml and f"{compound.density_g_ml:.3f} g/mL",
    ]
    known = ", ".join(fact for fact in facts if fact)
    if compound.resolved_name is None:
        return f"{compound.name} is not in the compound tables ({known or if_unknown})"
    if compound.resolved_name.casefold() == compound.name.casefold():
        return f"{compound.name} ({known})"
    return f"{compound.name}, taken to be {compound.resolved_name} ({known})"


def _result(run: RunRecord, result: Result) -> Iterator[str]:
    kind = "Apparent" if run.source == Source.MEASURED else f"{run.source.capitalize()} apparent"
    yield (
        f"{kind} solubility of {run.solute} in {run.solvent} at {run.celsius:g} °C "
        f"({run.temperature_basis}):"
    )
    for low, high, unit in [
        (result.low_mg_ml, result.high_mg_ml, f"mg per mL of solvent (USP: {result.usp_term})"),
        (result.low_mol_l, result.high_mol_l, "mol per L of solvent"),
        (result.low_g_100g, result.high_g_100g, "g per 100 g of solvent"),
        (result.low_mole_fraction, result.high_mole_fraction, "mole fraction"),
    ]:
        if low or high:
            yield f"  {span(low, high)} {unit}"
    yield _evidence(result)
    yield _allowances(Protocol.model_validate(run.protocol), result)
    yield from (f"Note: {FLAG_MEANINGS[flag]}" for flag in result.flags)


def _evidence(result: Result) -> str:
    held = f" after {duration(result.hold_s)} of stirring" if result.hold_s else ""
    solid, clear = result.last_undissolved_ml, result.first_clear_ml
    said = [
        f"Solid was left at {solid:g} mL{held}." if solid else "No step gave a high bound.",
        f"It was clear at {clear:g} mL." if clear else "It was never seen to be clear.",
    ]
    return " ".join(said)


def _allowances(protocol: Protocol, result: Result) -> str:
    allowed = [
        f"{protocol.dosing_error_percent:g}% in dosing",
        f"{protocol.weighing_error_mg:g} mg in weighing",
        result.low_mg_ml and f"{protocol.faintest_solid_mg:g} mg of unseen solid",
        result.high_mg_ml and f"{protocol.slow_dissolution_percent:g}% for slow dissolution",
    ]
    return f"The bounds allow for {', '.join(part for part in allowed if part)}."


def _simulator_truth(run: RunRecord) -> Iterator[str]:
    if "true_mg_ml" not in run.setup:
        return
    origin = f"from doi:{run.setup['doi']}" if run.setup["doi"] else "as you gave it"
    yield f"The simulator's true value was {run.setup['true_mg_ml']:.3g} mg/mL, {origin}."
    if run.temperature_c != REFERENCE_C:
        yield (
            f"It was carried from {REFERENCE_C:g} °C with an assumed enthalpy of solution of "
            f"{ENTHALPY_J_MOL / 1000:g} kJ/mol."
        )


def _status(run: RunRecord) -> Iterator[str]:
    # Shown again later, "Add 1 mL" could be obeyed twice. `resume` asks what is still to do.
    chore = run.question and (run.question.topic == Topic.CHORE or DONE in run.question.choices)
    message = "It needs the person at its bench." if chore else run.message
    yield f"Run {run.id} is {run.status}. {message or ''}".strip()
    if run.status in FINAL and run.result is None:
        yield "There is no result: no step gave evidence for a bound."
    if run.dose_in_doubt_ml:
        yield f"A dose of {run.dose_in_doubt_ml:g} mL is in doubt, and is not counted in the steps."
    if run.question and not chore:
        if run.question.text != run.message:
            yield run.question.text
        number = [f"VOLUME_IN_{run.question.unit.upper()}"] if run.question.unit else []
        choices = " | ".join([*number, *run.question.choices]) or "TEXT"
        yield f"Answer with: solscreen resume {run.id} --answer ({choices})"
    elif run.status not in (*FINAL, Status.RUNNING):
        yield f"Go on with: solscreen resume {run.id}"
