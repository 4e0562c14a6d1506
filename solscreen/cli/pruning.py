"""`prune`."""

import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from solscreen.errors import BadInput

if TYPE_CHECKING:
    from solscreen.runs.pruning import Choice
    from solscreen_db.deleting import Deletion
    from solscreen_flows.prefect_pruning import OldState

_IDS_SHOWN = 10


def prune(
    simulated: Annotated[bool, typer.Option("--simulated", help="Simulated runs.")] = False,
    void: Annotated[bool, typer.Option("--void", help="Void runs.")] = False,
    classified: Annotated[
        bool, typer.Option("--classified", help="The photographs that `classify` has kept.")
    ] = False,
    prefect: Annotated[bool, typer.Option("--prefect", help="Prefect's old flow runs.")] = False,
    prefect_days: Annotated[
        int, typer.Option(min=0, max=36500, help="A flow run is old after this many days.")
    ] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Free disk, by deleting for good the kinds that you name, or all four. Runs may go on."""
    from solscreen.home import Home
    from solscreen.runs import pruning
    from solscreen_db import deleting
    from solscreen_db.store import Store
    from solscreen_db.tables import now
    from solscreen_flows import prefect_pruning

    if not (simulated or void or classified or prefect):
        simulated = void = classified = prefect = True
    store = Store(home := Home())
    choice = pruning.choose(store, simulated=simulated, void=void)
    deletion = deleting.survey(store, choice.runs, classified=classified)
    ended_before = now() - timedelta(prefect_days) if prefect else None
    old = prefect_pruning.survey(home, ended_before, choice.runs)
    going = _going(choice, deletion, old)
    print(
        "\n  ".join(["To be deleted for good:", *going]) if going else "Nothing is to be deleted."
    )
    for why, ids in choice.kept.items():
        print(f"Kept, since {why}: {_some(ids)}")
    if deletion.references:
        print(f"Kept as references for other runs: {_count(deletion.references, 'photograph')}")
    if dry_run:
        return
    if going and not yes:
        if not sys.stdin.isatty():
            raise BadInput("Nothing was deleted. Outside a terminal, add --yes.")
        typer.confirm("Only a backup can bring them back. Delete them?", abort=True)
    with deleting.none_elsewhere(store):
        if not set(choice.runs) <= set(pruning.choose(store, simulated=simulated, void=void).runs):
            raise BadInput("Some of those runs have changed meanwhile. Nothing was deleted.")
        agreed = set(deletion.classified)
        deletion = deleting.survey(store, choice.runs, classified=classified)
        deletion.classified = [id_ for id_ in deletion.classified if id_ in agreed]
        deleting.carry_out(store, deletion)
        is_idle = pruning.is_idle(store)
        prefect_pruning.delete(home, old, shrink=is_idle)
        if is_idle:
            deleting.shrink(store)
    if going:
        print("Deleted.")
    if going and not is_idle:
        print(
            "The databases will reuse their share of the room. To shrink their files, prune again "
            "with the server stopped and no run under way."
        )


def _going(choice: "Choice", deletion: "Deletion", old: "OldState") -> list[str]:
    image_mb = sum(deletion.images.values()) / 1e6
    lines = [
        (len(choice.simulated), "simulated run", ""),
        (len(choice.void), "void run", f", with their doses and amendments: {_some(choice.void)}"),
        (len(deletion.campaigns), "campaign", " with no other run"),
        (len(deletion.classified), "photograph", " from `classify`, with the verdicts"),
        (len(deletion.images), "image file", f" that nothing else uses: {image_mb:,.1f} MB"),
        (
            len(old.flow_runs) + len(old.set_aside),
            "old record",
            f" of Prefect's: about {old.size_bytes / 1e6:,.1f} MB",
        ),
    ]
    return [_count(count, thing) + more for count, thing, more in lines if count]


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _some(ids: list[str]) -> str:
    more = f" and {len(ids) - _IDS_SHOWN:,} more" if len(ids) > _IDS_SHOWN else ""
    return ", ".join(ids[:_IDS_SHOWN]) + more


COMMANDS = (prune,)
