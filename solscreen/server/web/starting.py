"""The form that starts a guided run."""

import hashlib
import math
import re
import secrets
from collections.abc import Mapping

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError

from solscreen.answers.vial_wording import vial_label
from solscreen.bench.config import SIMULATOR, load_config
from solscreen.errors import BadInput
from solscreen.runs.planning.refinement import plan_refinement, refinement_of
from solscreen.server.errors import Refusal
from solscreen.server.state import AppState, TheApp
from solscreen.server.submitting import Submission, submit
from solscreen.server.web.responses import page, see_other
from solscreen.titration.questions import Question, Topic
from solscreen.titration.vials import USUAL, VIALS
from solscreen_db.locks import Busy
from solscreen_db.records import RunRecord, read_run

router = APIRouter()

_FIELDS = {
    "solute": ("Solute", None),
    "solvent": ("Solvent", None),
    "mass_mg": ("Mass", "mg"),
    "vial": ("Vial", None),
    "capacity_ml": ("Vial holds", "mL"),
    "temperature_c": ("Temperature", "°C"),
    "expected_mg_ml": ("Expected solubility", "mg/mL"),
    "threshold_mg_ml": ("Threshold", "mg/mL"),
    "time_budget_min": ("Time budget", "minutes"),
    "first_ml": ("First dose", "mL"),
    "molar_mass_g_mol": ("Molar mass", "g/mol"),
    "vial_id": ("Vial id", None),
    "backend": ("Method", None),
    "bench": ("Bench", None),
    "refines": ("Refines", None),
}
"""Each one's label and unit."""
_REQUIRED = ("solute", "solvent", "mass_mg")


@router.get("/new")
def new_run(hub: TheApp, refines: str = "") -> Response:
    typed = {"once": secrets.token_hex(8)}
    if not refines:
        return _form(hub, typed)
    request = plan_refinement(read_run(hub.store, hub.run(refines).id))
    # The mass is a target, and the run needs the one that is weighed.
    known = request.model_dump(include=_FIELDS.keys() - {"mass_mg"}, exclude_none=True)
    # Left empty, they follow the vial if she chooses another.
    usual = VIALS[request.vial or USUAL].settings
    known = {name: value for name, value in known.items() if usual.get(name) != value}
    typed |= {name: f"{v:g}" if isinstance(v, float) else v for name, v in known.items()}
    notice = f"To narrow that result, weigh about {request.mass_mg:g} mg into a fresh vial."
    return _form(hub, typed, notice=notice)


def may_refine(hub: AppState, run: RunRecord) -> bool:
    return run.bench in hub.browser_benches and refinement_of(hub.store, run.id) is not None


@router.post("/new")
async def start_run(hub: TheApp, request: Request) -> Response:
    typed = {name: str(value).strip() for name, value in (await request.form()).items()}
    return await run_in_threadpool(_start, hub, typed)


def _start(hub: AppState, typed: dict[str, str]) -> Response:
    typed["bench"] = typed.get("bench") or startable_benches(hub)[0]
    submission, faults = _read(typed)
    if typed["bench"] not in startable_benches(hub):
        faults["bench"] = "A browser cannot start a run there."
    if submission is None or faults:
        return _form(hub, typed, faults, "Nothing was started. Check the marked fields.")
    # A double tap sends the same form twice. Going back and changing it makes another.
    key = hashlib.sha256(ascii([typed.get("once"), submission]).encode()).hexdigest()
    try:
        run_id = submit(hub, submission, f"form-{key}" if typed.get("once") else None)
    except Refusal as refusal:
        return _form(hub, typed, dict.fromkeys(refusal.fields, ""), _in_labels(refusal.detail))
    except Busy as error:
        return _form(hub, typed, {}, str(error))
    return see_other(f"/runs/{run_id}" + "/guide" * (submission.bench != SIMULATOR))


def _read(typed: Mapping[str, str]) -> tuple[Submission | None, dict[str, str]]:
    values: dict[str, object] = {}
    faults = {name: "Fill this in." for name in _REQUIRED if not typed.get(name)}
    for name, (_, unit) in _FIELDS.items():
        if text := typed.get(name):
            try:
                values[name] = typed_number(text, unit) if unit else text
            except BadInput:
                faults[name] = f"Give one number in {unit}, with no thousands separator."
    try:
        return Submission.model_validate(values), faults
    except ValidationError as error:
        for fault in error.errors():
            text = re.sub(r"^(Value error, |Input |String )", "", fault["msg"])
            faults.setdefault(str(fault["loc"][0]) if fault["loc"] else "", f"It {text}.")
    return None, faults


def typed_number(text: str, unit: str) -> float:
    """Read as the answer to a prompt is, so with a decimal comma or its unit if need be."""
    size = Question(Topic.CHORE, "", unit=unit, most=math.inf).read(text.lstrip("-−"))
    return -float(size) if text.startswith(("-", "−")) else float(size)


def _in_labels(message: str) -> str:
    for name, (label, _) in _FIELDS.items():
        if "_" in name:
            message = re.sub(rf"\b{name}\b", f"“{label}”", message)
    return message


def startable_benches(hub: AppState) -> list[str]:
    """A browser starts only what a person carries out, and the simulator."""
    return [*hub.browser_benches, SIMULATOR]


def _form(
    hub: AppState,
    typed: Mapping[str, str],
    faults: Mapping[str, str] | None = None,
    error: str | None = None,
    notice: str | None = None,
) -> Response:
    config = load_config(hub.store.home.config_file)
    bench = config.with_phone.get(startable_benches(hub)[0])
    return page(
        "new.html",
        422 if error else 200,
        section="Live",
        error=error,
        notice=notice,
        fields=_FIELDS,
        typed=typed,
        faults=faults or {},
        usual={"temperature_c": bench.settings.room_c} if bench else {},
        usual_vial=vial_label(config.bench_protocol(bench)),
        benches=startable_benches(hub),
    )
