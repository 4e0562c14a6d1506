"""`solscreen train --backend default`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from solscreen.errors import BadInput
from solscreen.vision.default.backend import DefaultBackend, load
from solscreen.vision.default.fitting.recipe import Fitting, Recipe, save
from solscreen.vision.examples import Example
from solscreen.vision.judging import judge_image

_LEAST_RENDERINGS = 100


def train(examples: Sequence[Example], out: Path, *, seed: int, options: Mapping[str, str]) -> None:
    recipe = _recipe(seed, options)
    shipped = load()
    boxed = [example if example.box else _with_box(shipped, example) for example in examples]
    save(Fitting(boxed, recipe).backend(), out)


def _recipe(seed: int, options: Mapping[str, str]) -> Recipe:
    if unknown := sorted(options.keys() - {"renderings", "bfloat16"}):
        raise BadInput(
            f"The default backend has no option {', '.join(unknown)}. "
            "It has renderings and bfloat16."
        )
    renderings = options.get("renderings", str(Recipe.renderings))
    if not renderings.isdecimal() or int(renderings) < _LEAST_RENDERINGS:
        raise BadInput(f"renderings must be a whole number from {_LEAST_RENDERINGS} up.")
    bfloat16 = options.get("bfloat16", "false")
    if bfloat16 not in ("true", "false"):
        raise BadInput("bfloat16 must be true or false.")
    return Recipe(seed, int(renderings), bfloat16 == "true")


def _with_box(shipped: DefaultBackend, example: Example) -> Example:
    verdict = judge_image(shipped, example.image.read_bytes())
    if verdict.box is None:
        raise BadInput(
            f"{example.place}: {verdict.reason}. Give the vial's box as x0, y0, x1, y1, "
            "or leave this photograph out."
        )
    return replace(example, box=verdict.box)
