"""Features of labelled pairs, photographed or rendered."""

import csv
from itertools import groupby
from pathlib import Path

import numpy as np

from solscreen.errors import BadInput
from solscreen.rendering.flask.sampling import random_pair
from solscreen.vision.assnet.features import NAMES, cleaned, flipped_features
from solscreen.vision.assnet.fitting import Measured
from solscreen.vision.assnet.flask import Flask, Unusable, find_flask
from solscreen.vision.examples import Example
from solscreen.vision.images import decode
from solscreen.vision.progress import with_progress

RENDERED_TABLE = Path(__file__).with_name("rendered.csv")
"""The features of the first rendered pairs, kept so that training takes seconds."""
TABLE_PAIRS = 500
_REAL_WEIGHT = 5.0
"""A photographed pair counts as this many rendered ones."""
_HIDDEN_GRID = 0.5


def flask_of(example: Example) -> Flask:
    place = example.place or example.image
    if example.checked is None:
        raise BadInput(
            f"{place}: assnet needs a photograph on the checked background too (checked_image)."
        )
    try:
        return find_flask(decode(example.image.read_bytes()), decode(example.checked.read_bytes()))
    except BadInput as error:
        raise BadInput(f"{place}: {error}.") from error


def measure(flask: Flask, label: str, *, real: bool, remove_moire: bool = True) -> Measured:
    greys = (cleaned(square, remove_moire=remove_moire) for square in (flask.white, flask.checked))
    flips = np.array(flipped_features(*greys))
    if label == "undissolved":
        hidden = flips[:, NAMES.index("superposition")].mean() < _HIDDEN_GRID
        label = "cloudy" if hidden else "particles"
    return Measured(flips, label, _REAL_WEIGHT if real else 1.0)


def rendered_flask(seed: int) -> tuple[Flask, str] | None:
    """None for the rare pair that the backend would call unusable."""
    pair = random_pair(seed)
    try:
        return find_flask(pair.white, pair.checked), pair.kind
    except Unusable:
        return None


def rendered(count: int) -> list[Measured]:
    """The usable ones among the first `count`: from the table as far as it goes, then afresh."""
    pairs = _read_table() | _render(range(TABLE_PAIRS, count))
    return [pair for seed, pair in pairs.items() if seed < count]


def write_table() -> None:
    """Needed after any change to the features or to the renderer."""
    pairs = _render(range(TABLE_PAIRS))
    with RENDERED_TABLE.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["seed", "label", *NAMES])
        for seed, pair in pairs.items():
            table.writerows([seed, pair.label, *(f"{v:.4g}" for v in row)] for row in pair.flips)


def _read_table() -> dict[int, Measured]:
    _, *rows = csv.reader(RENDERED_TABLE.read_text().splitlines())
    return {
        int(seed): Measured(np.array([row[2:] for row in flips], float), label)
        for (seed, label), flips in groupby(rows, key=lambda row: row[:2])
    }


def _render(seeds: range) -> dict[int, Measured]:
    return {
        seed: measure(*found, real=False)
        for seed in with_progress(seeds, "Rendering flasks")
        if (found := rendered_flask(seed))
    }
