"""`run-titration`, `resume` and `cancel`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from solscreen.cli.output import AsJson
from solscreen.errors import BadInput
from solscreen.titration.status import Status

if TYPE_CHECKING:
    from solscreen_db.store import Store

RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or the start of it.")]
BackendName = Annotated[str | None, typer.Option(help="What judges the photographs.")]
ModelPath = Annotated[
    Path | None, typer.Option(help="A model folder, in place of the shipped one.")
]
BenchName = Annotated[str | None, typer.Option(help="A bench in solscreen.toml.")]

_SIM = "Simulator"


def run_titration(
    solute: Annotated[str, typer.Option(help="A name, CAS number or lab code.")],
    solvent: Annotated[str, typer.Option(help="A name, CAS number or shorthand such as THF.")],
    mass_mg: Annotated[
        float | None, typer.Option(help="The solid in the vial. The simulator's default is 50.")
    ] = None,
    temperature_c: Annotated[float | None, typer.Option(help="By default, the room's.")] = None,
    molar_mass: Annotated[float | None, typer.Option(help="The solute's, in g/mol.")] = None,
    bench: Annotated[
        str | None, typer.Option(help="A bench in solscreen.toml, or simulator.")
    ] = None,
    vial_id: Annotated[
        str | None, typer.Option(help="A new id: your word that a fresh vial is in place.")
    ] = None,
    replay: Annotated[Path | None, typer.Option(help="A folder with a recording.csv.")] = None,
    backend: BackendName = None,
    model: ModelPath = None,
    protocol: Annotated[str | None, typer.Option(help="A protocol in solscreen.toml.")] = None,
    policy: Annotated[
        str | None, typer.Option(help="geometric (the default), or fixed: 1 mL, then 0.5 mL.")
    ] = None,
    step_percent: Annotated[
        float | None, typer.Option(help="The geometric step; 10 unless the protocol says.")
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
    as_json: AsJson = False,
) -> None:
    """Measure a solubility: dose, stir and look until the solid has gone."""
    asked = {name: value for name, value in locals().items() if name != "as_json"}
    asked["molar_mass_g_mol"] = asked.pop("molar_mass")

    from solscreen.cli.running import start
    from solscreen.validation import validated
    from solscreen_flows.request import TitrationRequest

    store, run_id = start(validated(TitrationRequest, asked, _option))
    _finish(store, run_id, as_json, hoped_for="completed")


def resume(
    run_id: RunId,
    answer: Annotated[str | None, typer.Option(help="The answer that the run waits for.")] = None,
    as_json: AsJson = False,
) -> None:
    """Carry on an interrupted or waiting run. No dose is repeated."""
    from solscreen.cli.running import carry_on

    store, run_id = carry_on(run_id, answer)
    _finish(store, run_id, as_json, hoped_for="completed")


def cancel(run_id: RunId, as_json: AsJson = False) -> None:
    """End a run for good, keeping the bounds so far."""
    from solscreen.home import Home
    from solscreen_db import runs
    from solscreen_db.store import Store
    from solscreen_flows import control

    store = Store(Home())
    run = runs.find(store, run_id)
    if run.status in (Status.COMPLETED, Status.FAILED):
        raise BadInput(f"Run {run.id} has already ended as {run.status}; nothing was cancelled.")
    control.cancel(store, run.id)
    _finish(store, run.id, as_json, hoped_for="cancelled")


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


COMMANDS = (run_titration, resume, cancel)
