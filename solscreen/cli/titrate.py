"""`run-titration`, `refine`, `resume` and `cancel`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from solscreen.cli.campaign import cancel_campaign, is_campaign, resume_campaign
from solscreen.cli.output import AsJson
from solscreen.errors import BadInput
from solscreen.titration.status import Status
from solscreen.titration.vials import VIALS

if TYPE_CHECKING:
    from solscreen.runs.request import TitrationRequest
    from solscreen_db.store import Store

RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or the start of it.")]
BackendName = Annotated[str | None, typer.Option(help="What judges the photographs.")]
ModelPath = Annotated[
    Path | None, typer.Option(help="A model folder, in place of the shipped one.")
]
BenchName = Annotated[str | None, typer.Option(help="A bench in solscreen.toml.")]

_SIM = "Simulator"
_AIM = "What to find out"

VIAL_SIZES = "|".join(VIALS)
VialId = Annotated[
    str | None, typer.Option(help="A new id: your word that a fresh vial is in place.")
]
Precision = Annotated[
    float | None,
    typer.Option(
        help="How far the high bound may lie above the low; about 15, or 10 in refining.",
        rich_help_panel=_AIM,
    ),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Only say what to weigh and what it will take.")
]


def run_titration(
    solute: Annotated[str, typer.Option(help="A name, CAS number or lab code.")],
    solvent: Annotated[str, typer.Option(help="A name, CAS number or shorthand such as THF.")],
    mass_mg: Annotated[
        float | None, typer.Option(help="The solid in the vial. The simulator's default is 50.")
    ] = None,
    temperature_c: Annotated[float | None, typer.Option(help="By default, the room's.")] = None,
    vial: Annotated[
        str | None,
        typer.Option(metavar=VIAL_SIZES, help="Sets the capacity and doses; by default 20ml."),
    ] = None,
    capacity_ml: Annotated[
        float | None, typer.Option(help="What the vial holds, if --vial does not say.")
    ] = None,
    first_ml: Annotated[
        float | None,
        typer.Option(help="The least liquid that the camera can judge; 1 in a 20 mL vial."),
    ] = None,
    molar_mass: Annotated[float | None, typer.Option(help="The solute's, in g/mol.")] = None,
    bench: Annotated[
        str | None, typer.Option(help="A bench in solscreen.toml, or simulator.")
    ] = None,
    vial_id: VialId = None,
    station: Annotated[int | None, typer.Option(help="The vial's place on a rack.")] = None,
    replay: Annotated[Path | None, typer.Option(help="A folder with a recording.csv.")] = None,
    backend: BackendName = None,
    model: ModelPath = None,
    protocol: Annotated[str | None, typer.Option(help="A protocol in solscreen.toml.")] = None,
    precision_percent: Precision = None,
    time_budget_min: Annotated[
        float | None,
        typer.Option(
            help="The most minutes to stir for. Less gives a wider bracket.", rich_help_panel=_AIM
        ),
    ] = None,
    expected_mg_ml: Annotated[
        float | None,
        typer.Option(
            help="A rough guess: it saves doses and suggests a mass.", rich_help_panel=_AIM
        ),
    ] = None,
    threshold_mg_ml: Annotated[
        float | None,
        typer.Option(help="Ask only whether it is at least this.", rich_help_panel=_AIM),
    ] = None,
    usp_class: Annotated[
        bool | None, typer.Option(help="Ask only for the USP class.", rich_help_panel=_AIM)
    ] = None,
    policy: Annotated[
        str | None,
        typer.Option(
            help="adaptive (the default), geometric, or fixed: 1 mL, then 0.5 mL.",
            rich_help_panel=_AIM,
        ),
    ] = None,
    step_percent: Annotated[
        float | None, typer.Option(help="Geometric steps of this size.", rich_help_panel=_AIM)
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Varies the rig and the solid.", rich_help_panel=_SIM)
    ] = None,
    sim_solubility_mg_ml: Annotated[
        float | None, typer.Option(help="The true solubility at 25 °C.", rich_help_panel=_SIM)
    ] = None,
    sim_colour: Annotated[
        str | None, typer.Option(help="The solute's colour, such as blue.", rich_help_panel=_SIM)
    ] = None,
    sim_evaporation_ml_h: Annotated[
        float | None, typer.Option(help="Opens the vial, to lose this much.", rich_help_panel=_SIM)
    ] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Measure a solubility: dose, stir and look until the solid has gone."""
    asked = {name: value for name, value in locals().items() if name not in ("as_json", "dry_run")}
    asked["molar_mass_g_mol"] = asked.pop("molar_mass")

    from solscreen.cli import outlook
    from solscreen.runs.request import TitrationRequest
    from solscreen.validation import validated

    request = validated(TitrationRequest, asked, _option)
    return outlook.dry_run(request, as_json) if dry_run else _start(request, as_json)


def refine(
    run_id: RunId,
    mass_mg: Annotated[
        float | None, typer.Option(help="The solid in the fresh vial; --dry-run suggests it.")
    ] = None,
    precision_percent: Precision = None,
    vial: Annotated[
        str | None, typer.Option(metavar=VIAL_SIZES, help="By default, the first vial's size.")
    ] = None,
    vial_id: VialId = None,
    model: Annotated[
        Path | None, typer.Option(help="A model folder, in place of the first run's.")
    ] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Narrow a run's bracket with a fresh vial: a better mass, finer steps and longer waits."""
    from solscreen.cli import outlook
    from solscreen.home import Home
    from solscreen.runs.planning.refinement import plan_refinement, result_to_refine
    from solscreen.runs.request import TitrationRequest
    from solscreen.validation import validated
    from solscreen_db.records import read_run
    from solscreen_db.store import Store

    run = read_run(Store(Home()), run_id)
    pair = {"solute": run.solute, "solvent": run.solvent}
    size = validated(TitrationRequest, pair | {"vial": vial}, _option).vial
    plan, result = plan_refinement(run, size), result_to_refine(run)
    if mass_mg is None and not dry_run and "sample" not in run.setup:
        raise BadInput(
            f"Weigh about {plan.mass_mg:g} mg of {run.solute} into a fresh vial, and give its mass "
            "with --mass-mg."
        )
    given = {
        "mass_mg": mass_mg,
        "precision_percent": precision_percent,
        "vial_id": vial_id,
        "model": model,
    }
    asked = plan.model_dump() | {name: value for name, value in given.items() if value is not None}
    request = validated(TitrationRequest, asked, _option)
    if dry_run:
        return outlook.dry_run(request, as_json, result.low_mg_ml)
    return _start(request, as_json)


def resume(
    run_id: RunId,
    answer: Annotated[str | None, typer.Option(help="The answer that the run waits for.")] = None,
    as_json: AsJson = False,
) -> None:
    """Carry on an interrupted or waiting run, or a campaign. No dose is repeated."""
    if is_campaign(run_id):
        return resume_campaign(run_id, answer, as_json)
    from solscreen.cli.running import carry_on

    store, run_id = carry_on(run_id, answer)
    return _finish(store, run_id, as_json, hoped_for="completed")


def cancel(run_id: RunId, as_json: AsJson = False) -> None:
    """End a run or a campaign for good, keeping the bounds so far."""
    if is_campaign(run_id):
        return cancel_campaign(run_id, as_json)
    from solscreen.home import Home
    from solscreen.runs import service
    from solscreen_db import runs
    from solscreen_db.store import Store

    store = Store(Home())
    run = runs.find(store, run_id)
    if run.status in (Status.COMPLETED, Status.FAILED):
        raise BadInput(f"Run {run.id} has already ended as {run.status}; nothing was cancelled.")
    service.cancel(store, run.id)
    return _finish(store, run.id, as_json, hoped_for="cancelled")


def _start(request: "TitrationRequest", as_json: bool) -> None:
    from solscreen.cli.running import start

    store, run_id = start(request)
    _finish(store, run_id, as_json, hoped_for="completed")


def _finish(store: "Store", run_id: str, as_json: bool, hoped_for: str) -> None:
    from solscreen.cli.describe import outcome
    from solscreen.cli.output import print_json
    from solscreen_db.records import read_run

    run = read_run(store, run_id)
    went_well = run.status == hoped_for and run.warning is None
    if as_json:
        print_json(run.model_dump(mode="json"))
    if not (as_json and went_well):
        typer.echo(f"\n{outcome(run)}", err=as_json or not (went_well or run.result))
    if not went_well:
        raise typer.Exit(1)


def _option(field: str) -> str:
    return "--" + field.removesuffix("_g_mol").replace("_", "-")


COMMANDS = (run_titration, refine, resume, cancel)
