"""A run in plain language."""

from collections.abc import Iterator

from solscreen.answers.goal_wording import advice, answer
from solscreen.answers.vial_wording import before_a_run
from solscreen.bench.simulator.vial import ENTHALPY_J_MOL, REFERENCE_C
from solscreen.pages.wording import (
    MARKS,
    allowances,
    correction,
    evidence,
    identities,
    in_every_unit,
)
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import DONE, Topic
from solscreen.titration.result import FLAG_MEANINGS, Result
from solscreen.titration.status import FINAL, Source, Status
from solscreen_db.records import RunRecord


def heading(run: RunRecord) -> str:
    lines = [
        f"Run {run.id}: {run.mass_mg:g} mg of {run.solute} in {run.solvent}, on {run.bench}",
        MARKS.get(run.source),
        *identities(run.resolved_solute, run.resolved_solvent),
        *before_a_run(TitrationSettings.model_validate(run.protocol), run.mass_mg),
        *advice(TitrationSettings.model_validate(run.protocol), run.mass_mg),
    ]
    return "\n".join(filter(None, lines))


def outcome(run: RunRecord) -> str:
    lines = [
        *(_result(run, run.result) if run.result else []),
        answer(TitrationSettings.model_validate(run.protocol), run.result)
        if run.status in FINAL
        else None,
        correction(run.corrected_from),
        *_simulator_truth(run),
        *_status(run),
        run.warning and f"WARNING: {run.warning}",
        MARKS.get(run.source),
    ]
    return "\n".join(filter(None, lines))


def _result(run: RunRecord, result: Result) -> Iterator[str]:
    kind = "Apparent" if run.source == Source.MEASURED else f"{run.source.capitalize()} apparent"
    yield (
        f"{kind} solubility of {run.solute} in {run.solvent} at {run.celsius:g} °C "
        f"({run.temperature_basis}):"
    )
    for index, (bounds, unit) in enumerate(in_every_unit(result)):
        yield f"  {bounds} {unit}" + ("" if index else f" (USP: {result.usp_term})")
    yield evidence(result)
    yield allowances(TitrationSettings.model_validate(run.protocol), result)
    yield from (f"Note: {FLAG_MEANINGS[flag]}" for flag in result.flags)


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
