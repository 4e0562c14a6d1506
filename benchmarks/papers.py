"""Rebuilds both papers' tables, and scores the other backends on SOLIS's folds.

    python benchmarks/papers.py ../shared/data --cache DIR [--full]

Finished parts are kept in the cache, so a run that was stopped carries on.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import assnet_tables
import solis_tables
import typer

from solscreen.files import write_atomically
from solscreen.titration.verdict import State
from solscreen.vision.datasets import read_examples
from solscreen.vision.default.fitting.recipe import Fitting, Recipe
from solscreen.vision.evaluation import cross_validate
from solscreen.vision.examples import Example
from solscreen.vision.tally import tally


def held_out_states(backend: str, examples: Sequence[Example], bfloat16: bool) -> list[str]:
    folds = solis_tables.folds_of(examples)
    states: dict[int, str] = {}
    if backend == "default":  # Its features are slow to gather, and the same for every fold.
        for _, verdicts in Fitting(examples, Recipe(bfloat16=bfloat16)).held_out(folds):
            states |= {index: verdict.state for index, verdict in verdicts.items()}
    else:
        judged = cross_validate(backend, examples, folds, seed=solis_tables.SEED, options={})
        for fold, each in zip(folds, judged, strict=True):
            states |= {index: one.verdict.state for index, one in zip(fold, each, strict=True)}
    return [states[index] for index in range(len(examples))]


def other_backends(data: Path, cache: Path, bfloat16: bool) -> Iterator[str]:
    examples = read_examples(data / "vials.csv")
    yield "### The other backends on the same folds\n"
    yield "| Backend | Rig | Right | Undecided | Falsely dissolved | Clear missed |"
    yield "|---|---|---|---|---|---|"
    for backend in ("default", "brightness"):
        kept = cache / f"vials-{backend}.json"
        if not kept.exists():
            write_atomically(
                kept, json.dumps(held_out_states(backend, examples, bfloat16)).encode()
            )
        judged = list(zip(examples, json.loads(kept.read_bytes()), strict=True))
        for rig in [*sorted({example.rig for example in examples}), "all"]:
            own = tally(
                (e.label == "dissolved", State(s)) for e, s in judged if rig in (e.rig, "all")
            )
            yield (
                f"| `{backend}` | {rig} | {own.right} of {own.clear + own.solid} | {own.undecided}"
                f" | {own.falsely_dissolved} of {own.solid}"
                f" | {own.falsely_undissolved} of {own.clear} |"
            )


def main(
    data: Path,
    cache: Annotated[Path, typer.Option()],
    full: Annotated[bool, typer.Option(help="The papers' own sizes and epochs.")] = False,
    bfloat16: Annotated[bool, typer.Option(help="For the default backend.")] = False,
) -> None:
    print(solis_tables.run(data, cache, full), end="\n\n")
    print("\n".join(other_backends(data, cache, bfloat16)), end="\n\n")
    print(assnet_tables.run(data, cache, full))


if __name__ == "__main__":
    typer.run(main)
