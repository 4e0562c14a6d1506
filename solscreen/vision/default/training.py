"""`solscreen train --backend default`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from solscreen.errors import BadInput
from solscreen.validation import validated
from solscreen.vision.default.backend import DefaultBackend, load
from solscreen.vision.default.fitting.recipe import Fitting, Recipe, save
from solscreen.vision.examples import Example
from solscreen.vision.judging import judge_image


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    renderings: int = Field(Recipe.renderings, ge=100)
    bfloat16: bool = False


def train(examples: Sequence[Example], out: Path, *, seed: int, options: Mapping[str, str]) -> None:
    chosen = validated(Options, options, name_of="Option {}".format)
    shipped = load()
    boxed = [example if example.box else _with_box(shipped, example) for example in examples]
    save(Fitting(boxed, Recipe(seed, chosen.renderings, chosen.bfloat16)).backend(), out)


def _with_box(shipped: DefaultBackend, example: Example) -> Example:
    verdict = judge_image(shipped, example.image.read_bytes())
    if verdict.box is None:
        raise BadInput(
            f"{example.place}: {verdict.reason}. Give the vial's box as x0, y0, x1, y1, "
            "or leave this photograph out."
        )
    return replace(example, box=verdict.box)
