"""`campaign`, `campaigns` and `export`; and `resume`, `cancel` and `show` for a campaign."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from solscreen.cli.output import AsJson, print_json
from solscreen.errors import BadInput
from solscreen.titration.vials import VIALS

if TYPE_CHECKING:
    from solscreen_db.store import Store

_GRID = "In place of a plan"
_ROWS = "For rows that do not say"
_OPTIONS = {"temperatures_c": "--temperature-c", "benches": "--bench"}


def _for_rows(text: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=text, rich_help_panel=_ROWS)


def campaign(
    plan: Annotated[Path | None, typer.Argument(help="A CSV, TSV or Excel sheet.")] = None,
    solutes: Annotated[
        list[str] | None,
        typer.Option("--solutes", "--solute", metavar="NAME...", rich_help_panel=_GRID),
    ] = None,
    solvents: Annotated[
        list[str] | None,
        typer.Option("--solvents", "--solvent", metavar="NAME...", rich_help_panel=_GRID),
    ] = None,
    mass_mg: Annotated[float | None, _for_rows("The mass to aim for.")] = None,
    temperatures_c: Annotated[
        list[float] | None, _for_rows("Repeat it for a curve.", "--temperature-c")
    ] = None,
    replicates: Annotated[int | None, _for_rows("Vials of each.")] = None,
    benches: Annotated[
        list[str] | None, _for_rows("Repeat it for several. By default, all.", "--bench")
    ] = None,
    vial: Annotated[str | None, _for_rows(f"Its size: {', '.join(VIALS)}.")] = None,
    capacity_ml: Annotated[float | None, _for_rows("What a vial holds.")] = None,
    first_ml: Annotated[float | None, _for_rows("The least liquid that can be judged.")] = None,
    backend: Annotated[str | None, _for_rows("What judges the photographs.")] = None,
    protocol: Annotated[str | None, _for_rows("A protocol in solscreen.toml.")] = None,
    policy: Annotated[str | None, _for_rows("How doses are chosen.")] = None,
    precision_percent: Annotated[float | None, _for_rows("The width wanted.")] = None,
    time_budget_min: Annotated[float | None, _for_rows("The most minutes for a vial.")] = None,
    expected_mg_ml: Annotated[float | None, _for_rows("A guess, which suggests a mass.")] = None,
    threshold_mg_ml: Annotated[float | None, _for_rows("Ask only if it reaches this.")] = None,
    usp_class: Annotated[bool | None, _for_rows("Ask only for the class.")] = None,
    seed: Annotated[int | None, _for_rows("The first simulated row's.")] = None,
    sim_solubility_mg_ml: Annotated[float | None, _for_rows("The simulator's truth.")] = None,
    refine: Annotated[
        bool, typer.Option("--refine", help="Add a fresh vial after each result that is too wide.")
    ] = False,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
    name: Annotated[str | None, typer.Option(help="By default, the file's.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Start afresh though this plan is unfinished.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check every row, and estimate solvent and time.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a whole screen, spread across the benches."""
    given = dict(locals())

    from solscreen.campaigns.dry_run import estimates
    from solscreen.campaigns.entries import Settings, grid
    from solscreen.campaigns.planning import plan_campaign
    from solscreen.campaigns.sheet import read_sheet
    from solscreen.cli import campaign_text
    from solscreen.home import Home
    from solscreen.runs.rigs.supplies import shortages
    from solscreen.validation import validated

    options = {key: given[key] for key in Settings.model_fields if given[key] is not None}
    settings = validated(Settings, options, _option)
    if plan and (solutes or solvents):
        raise BadInput("Give a plan, or --solutes and --solvents, but not both.")
    if plan:
        read = read_sheet(plan, sheet)
        entries, name = read.entries, name or plan.name
        if read.ignored:
            typer.echo(f"These columns are not used: {', '.join(read.ignored)}.", err=True)
    else:
        entries = grid(solutes or [], solvents or [])
    planned = plan_campaign(Home(), name, entries, settings)
    short = shortages(Home(), [(row.run, row.benches) for row in planned.rows])
    for remark in (*planned.readings, *planned.warnings, *short):
        typer.echo(remark, err=True)
    if dry_run and as_json:
        print_json([row.model_dump(mode="json") for row in estimates(planned)])
    elif dry_run:
        print(campaign_text.dry_run(estimates(planned), planned.refine))
    else:
        from solscreen.cli.campaign_running import start

        _finish(*start(planned, again), as_json)


def campaigns(
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List campaigns, newest first."""
    from solscreen.campaigns.records import list_campaigns
    from solscreen.cli import campaign_text

    found = list_campaigns(_store(), limit)
    if as_json:
        print_json([each.model_dump(mode="json") for each in found])
    else:
        print(campaign_text.listing(found))


def export(
    campaign_id: Annotated[str, typer.Argument(metavar="ID", help="A campaign's id.")],
    out: Annotated[Path, typer.Option(help="A file ending in .csv, .xlsx or .json.")],
    table: Annotated[
        Literal["answers", "titrations"], typer.Option(help="Which one a CSV file holds.")
    ] = "answers",
    force: Annotated[bool, typer.Option("--force", help="Replace a file that is there.")] = False,
) -> None:
    """Write a campaign's answers and titrations to a file."""
    from solscreen.campaigns.export import MEDIA_TYPES, exported
    from solscreen.campaigns.records import read_campaign
    from solscreen.files import write_atomically

    kind = next((kind for kind in MEDIA_TYPES if out.suffix.lower() == f".{kind}"), None)
    if kind is None:
        raise BadInput(f"{out} must end in .csv, .xlsx or .json.")
    if out.is_dir() or (out.exists() and not force):  # It may well be the plan.
        raise BadInput(f"{out} exists. Choose another name, or replace a file with --force.")
    store = _store()
    write_atomically(out, exported(store, read_campaign(store, campaign_id), kind, table))
    typer.echo(f"Wrote {out}.", err=True)


def is_campaign(an_id: str) -> bool:
    return an_id.strip().lower().startswith("c-")


def resume_campaign(campaign_id: str, answer: str | None, as_json: bool) -> None:
    from solscreen.cli.campaign_running import carry_on

    _finish(*carry_on(campaign_id, answer), as_json)


def cancel_campaign(campaign_id: str, as_json: bool) -> None:
    from solscreen.campaigns import steering
    from solscreen_db import campaigns

    found = campaigns.find(store := _store(), campaign_id)
    if found.finished_at and not found.cancelled:
        raise BadInput(f"Campaign {found.id} has already been completed; nothing was cancelled.")
    steering.cancel(store, found.id)
    _finish(store, found.id, as_json, hoped_for="cancelled")


def show_campaign(campaign_id: str, as_json: bool) -> None:
    _finish(_store(), campaign_id, as_json, hoped_for=None)


def _finish(
    store: "Store", campaign_id: str, as_json: bool, hoped_for: str | None = "completed"
) -> None:
    from solscreen.campaigns.records import read_campaign, with_runs
    from solscreen.cli import campaign_text

    record = read_campaign(store, campaign_id)
    ended_well = ("completed", "left_out", "cancelled")
    faulty = any(row.warning or row.status not in ended_well for row in record.rows)
    went_well = hoped_for is None or (record.status == hoped_for and not faulty)
    if as_json:
        print_json(with_runs(store, record).model_dump(mode="json"))
    if not (as_json and went_well):
        typer.echo(campaign_text.outcome(record), err=as_json)
    if not went_well:
        raise typer.Exit(1)


def _store() -> "Store":
    from solscreen.home import Home
    from solscreen_db.store import Store

    return Store(Home())


def _option(field: str) -> str:
    name = field.partition(".")[0]
    return _OPTIONS.get(name, "--" + name.replace("_", "-"))


COMMANDS = (campaign, campaigns, export)
