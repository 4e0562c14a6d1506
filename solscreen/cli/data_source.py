"""Where `train` and `evaluate` get their labelled photographs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from solscreen.errors import BadInput
from solscreen.titration.status import Source

if TYPE_CHECKING:
    from solscreen.vision.datasets import DataSet

RENDERED = 640

_PANEL = "In place of DATA"

Data = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="DATA",
        help="A table with the columns image, label and group, or CLASS/GROUP/ folders.",
    ),
]
Runs = Annotated[
    bool,
    typer.Option("--runs", help="The stored runs whose ids follow.", rich_help_panel=_PANEL),
]
AllRuns = Annotated[
    bool, typer.Option("--all-runs", help="Every measured run.", rich_help_panel=_PANEL)
]
Simulated = Annotated[
    bool,
    typer.Option("--simulated", help="Photographs of the simulator's rig.", rich_help_panel=_PANEL),
]
Count = Annotated[
    int | None,
    typer.Option(
        min=16,
        max=50_000,
        help=f"How many --simulated renders; by default {RENDERED}.",
        rich_help_panel=_PANEL,
    ),
]


@contextmanager
def labelled_data(
    given: list[str] | None,
    backend: str,
    runs: bool,
    all_runs: bool,
    simulated: bool = False,
    count: int | None = None,
    seed: int = 0,
) -> Iterator["DataSet"]:
    given = given or []
    if runs and not given:
        raise BadInput("--runs needs the ids of the runs. `solscreen results` lists them.")
    if (1 if runs else len(given)) + all_runs + simulated != 1:
        raise BadInput("Give one of: a table or folder, --runs ID..., --all-runs, --simulated.")
    if count and not simulated:
        raise BadInput("--count is only for --simulated.")
    from solscreen.vision.datasets import DataSet, read_examples, require_pairs
    from solscreen.vision.registry import find_backend, needs_backgrounds

    find_backend(backend)
    if simulated and needs_backgrounds(backend):
        raise BadInput(
            f"--simulated renders vials, and {backend} judges flasks. Its shipped model already "
            "knows the simulator's."
        )
    with TemporaryDirectory(prefix="solscreen-") as scratch:
        if simulated:
            from solscreen.vision.rendered_examples import render_examples

            examples = render_examples(Path(scratch), count or RENDERED, seed)
            data = DataSet(examples, "the simulator", Source.SIMULATED)
        elif runs or all_runs:
            data = _from_runs(given, Path(scratch))
        else:
            path = Path(given[0])
            data = DataSet(read_examples(path), typer.format_filename(path.resolve().name))
        if needs_backgrounds(backend):
            require_pairs(data.examples, backend)
        yield data


def _from_runs(ids: list[str], scratch: Path) -> "DataSet":
    from solscreen.home import Home
    from solscreen.runs.review.stored_examples import all_runs, named_runs, stored_examples
    from solscreen_db.store import Store

    store = Store(Home())
    return stored_examples(store, named_runs(store, ids) if ids else all_runs(store), scratch)
