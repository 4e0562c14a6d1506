"""Rebuilds the shipped model: `python -m solscreen.vision.default.fit TABLE --out DIR`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from solscreen.errors import BadInput, SolscreenError
from solscreen.vision.datasets import read_examples
from solscreen.vision.default.fitting.recipe import Fitting, Recipe, save
from solscreen.vision.folds import independent_groups
from solscreen.vision.tally import tally


def fit(
    table: Annotated[Path, typer.Argument(help="A row without a box is already cut to the vial.")],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    credit: Annotated[str, typer.Option(help="Whose photographs these are, for the card.")] = "",
    without: Annotated[str | None, typer.Option(help="A group to leave out.")] = None,
    scores: Annotated[bool, typer.Option(help="Leave out each group in turn, and score.")] = True,
    seed: Annotated[int, typer.Option(min=0)] = Recipe.seed,
    renderings: Annotated[int, typer.Option(min=100)] = Recipe.renderings,
    bfloat16: Annotated[bool, typer.Option(help="Faster where the hardware has it.")] = False,
) -> None:
    """Fit the default backend's heads from nothing, on a table and on rendered scenes."""
    examples = read_examples(table)
    if without and without not in {example.group for example in examples}:
        raise BadInput(f"{table} has no group {without!r}.")
    examples = [example for example in examples if example.group != without]
    fitting = Fitting(examples, Recipe(seed, renderings, bfloat16))
    card: dict[str, Any] = {"photographs": credit}
    if scores and len(groups := independent_groups(examples)) > 1:
        outcomes = [
            (fitting.photographs[n].clear, verdict.state)
            for _, verdicts in fitting.held_out(groups)
            for n, verdict in verdicts.items()
        ]
        card["scores"] = {"leave_one_group_out": asdict(tally(outcomes))}
    save(fitting.backend(), out, **card)


if __name__ == "__main__":
    try:
        typer.run(fit)
    except SolscreenError as error:
        typer.echo(error, err=True)
        raise SystemExit(2 if isinstance(error, BadInput) else 1) from None
