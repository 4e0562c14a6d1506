"""Contents of every kind, for training."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from solscreen.rendering.chance import any_hue, log_uniform, sometimes, stream
from solscreen.rendering.contents import WHITE, Colour, Contents

_CLEAR, _EMPTY = 0.45, 0.08
_DRY = 0.1
"""The share of the vials with solid that hold a powder or a paste."""


def random_contents(seed: int) -> Contents:
    rng = stream("contents", seed)
    # Colour, fill and stirring are drawn first, so that they say nothing about solid.
    clear = Contents(
        liquid_ml=rng.uniform(0.8, 3) if rng.random() < 0.45 else rng.uniform(3, 20),
        solid_mg=0.0,
        liquid_colour=_dye(rng) if rng.random() < 0.5 else WHITE,
        stirring=rng.random() < 0.12,
        layout_seed=int(rng.integers(2**31)),
    )
    kind = rng.random()
    if kind < _CLEAR:
        return clear
    if kind < _CLEAR + _EMPTY:
        return replace(clear, liquid_ml=sometimes(rng, 0.35, 0.0, 0.15), stirring=False)
    with_solid = replace(
        clear,
        solid_mg=log_uniform(rng, 0.5, 4000),
        grain_um=math.exp(rng.triangular(*np.log((4, 150, 700)))),
        suspended=rng.uniform(0.5, 0.95) if clear.stirring else log_uniform(rng, 0.002, 0.95),
        solid_colour=WHITE if rng.random() < 0.75 else any_hue(rng, (0.1, 0.9), (0.3, 1.0)),
        translucency=sometimes(rng, 0.65, 0.3, 1.0),
    )
    if rng.random() < _DRY:
        mass_mg = log_uniform(rng, 20, 4000)
        wetting_ml = sometimes(rng, 0.5, 0.1, 0.5) * mass_mg / 1000
        return replace(
            with_solid, solid_mg=mass_mg, liquid_ml=wetting_ml, suspended=0.0, stirring=False
        )
    return with_solid


def _dye(rng: Generator) -> Colour:
    """From pale to deep: more of one dye absorbs more of the same light."""
    strength = log_uniform(rng, 0.2, 3.0)
    red, green, blue = (c**strength for c in any_hue(rng, (0.5, 0.9), (0.8, 1.0)))
    return red, green, blue
