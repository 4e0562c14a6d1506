"""`show` and `results`."""

import csv
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from solscreen.cli.campaign import is_campaign, show_campaign
from solscreen.cli.output import AsJson, print_json
from solscreen.cli.titrate import RunId
from solscreen.errors import BadInput
from solscreen.runs.loading import loading

if TYPE_CHECKING:
    from solscreen_db.records import RunSummary

_TABLE_ROWS = 30


def show(run_id: RunId, as_json: AsJson = False) -> None:
    """Show one run, with its steps and its result, or one campaign."""
    if is_campaign(run_id):
        show_campaign(run_id, as_json)
        return
    with loading():
        from solscreen.cli.describe import heading, outcome
        from solscreen.home import Home
        from solscreen.runs.wording import duration
        from solscreen_db.records import read_run
        from solscreen_db.store import Store

    run = read_run(Store(Home()), run_id)
    if as_json:
        print_json(run.model_dump(mode="json"))
        return
    print(f"{heading(run)}\n\nStep  Dose (mL)  Total (mL)  Seen         Stirred")
    for number, step in enumerate(run.steps, 1):
        stirred = duration(step.stirred_s) if step.stirred_s else ""
        seen = step.state or "(unfinished)"
        print(f"{number:>4}  {step.dose_ml:>9.3f}  {step.volume_ml:>10.3f}  {seen:<12} {stirred}")
    print(f"\n{outcome(run)}")


def results(
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**9, help=f"How many. By default {_TABLE_ROWS}, or all for an export."
        ),
    ] = None,
) -> None:
    """List runs and their results, newest first."""
    if as_json and as_csv:
        raise BadInput("Give --json or --csv, not both.")
    with loading():
        from solscreen.home import Home
        from solscreen_db.export import csv_rows
        from solscreen_db.records import list_runs
        from solscreen_db.store import Store

    store = Store(Home())
    if as_json:
        print("[", end="")
        for index, run in enumerate(list_runs(store, limit=limit)):
            print("," * bool(index), run.model_dump_json(ensure_ascii=True), sep="\n", end="")
        print("\n]")
    elif as_csv:
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        csv.writer(sys.stdout).writerows(csv_rows(list_runs(store, limit=limit)))
    else:
        _print_table(list_runs(store, limit=(limit or _TABLE_ROWS) + 1), limit or _TABLE_ROWS)


def _print_table(runs: Iterable["RunSummary"], most: int) -> None:
    from solscreen.titration.units import span

    rows = [
        (
            run.id,
            f"{run.created_at.astimezone():%Y-%m-%d %H:%M}",
            run.source,
            f"{run.solute} in {run.solvent}",
            f"{run.celsius:g}",
            span(run.result.low_mg_ml, run.result.high_mg_ml) if run.result else "",
            run.status,
            ", ".join(run.result.flags).replace("_", " ") if run.result else "",
        )
        for run in runs
    ]
    if not rows:
        print("There are no runs yet. `solscreen run-titration` starts one.")
        return
    table = [("ID", "Started", "Source", "Sample", "°C", "mg/mL", "Status", "Notes"), *rows[:most]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if len(rows) > most:
        print(f"These are the newest {most}; --limit shows more.")


COMMANDS = (show, results)
