"""The shadow of the solid: grains, clumps and haze, each with the area that its mass gives it."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from solscreen.rendering.chance import stream
from solscreen.rendering.contents import Contents
from solscreen.rendering.paint import Field, blur

_DENSITY_MG_MM3 = 1.3
_FINES_UM = 5.0
_MOST_GRAINS = 40_000
_SIZES = ((0.6, 0.25), (1.0, 0.45), (1.8, 0.2), (5.0, 0.1))
"""Multiples of the usual grain, each with its share of the mass. The last are clumps."""


def haze_mm2(contents: Contents) -> float:
    """The area that the fines take out of a straight beam: twice their outline."""
    return 2 * _outline_mm2(contents.solid_mg * _fines_share(contents), _FINES_UM)


def grain_cover(contents: Contents, x: Field, y: Field, pool_mm: float, px_per_mm: float) -> Field:
    """How many grains deep the solid lies at each pixel."""
    rng = stream("flask grains", contents.layout_seed)
    heap = rng.normal(0, 0.08 * pool_mm, (2, 1))
    cover = np.zeros((y.size, x.size), np.float32)
    for multiple, share in _SIZES:
        size_um = contents.grain_um * multiple
        mass_mg = contents.solid_mg * (1 - _fines_share(contents)) * share
        one_mm2 = math.pi / 4 * (size_um / 1000) ** 2
        number = _outline_mm2(mass_mg, size_um) / one_mm2
        if not (drawn := min(_MOST_GRAINS, int(number + rng.random()))):
            continue
        at = _places(rng, drawn, contents.suspended, heap, pool_mm)
        columns = ((at[0] - x[0, 0]) * px_per_mm).astype(int).clip(0, x.size - 1)
        rows = ((at[1] - y[0, 0]) * px_per_mm).astype(int).clip(0, y.size - 1)
        points = np.zeros_like(cover)
        np.add.at(
            points, (rows, columns), np.float32(one_mm2 * px_per_mm**2 * max(1, number / drawn))
        )
        cover += cv2.filter2D(points, -1, _disc(size_um / 1000 * px_per_mm))
    return blur(cover, 0.5)


def _fines_share(contents: Contents) -> float:
    return 0.005 + 0.995 / (1 + (contents.grain_um / 25) ** 4)


def _outline_mm2(mass_mg: float, size_um: float) -> float:
    return 1.5 * mass_mg / _DENSITY_MG_MM3 / (size_um / 1000)


def _places(rng: Generator, count: int, suspended: float, heap: Field, pool_mm: float) -> Field:
    """What has settled slides towards the lowest point; the rest is all over the liquid."""
    settled = heap + rng.normal(0, rng.uniform(0.14, 0.18) * pool_mm, (2, count))
    angle = rng.uniform(0, 2 * np.pi, count)
    reach = 0.92 * pool_mm * np.sqrt(1 - np.sqrt(rng.random(count)))
    adrift = reach * np.array([np.cos(angle), np.sin(angle)])
    return np.where(rng.random(count) < suspended, adrift, settled)


def _disc(diameter_px: float) -> Field:
    """It sums to one."""
    offsets = np.arange(-int(diameter_px / 2) - 1, int(diameter_px / 2) + 2, dtype=np.float32)
    disc = (diameter_px / 2 + 0.5 - np.hypot(offsets, offsets[:, None])).clip(0, 1)
    return disc / disc.sum()
