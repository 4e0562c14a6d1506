"""Grid homogeneity analysis: how brightness varies within and between square cells."""

from dataclasses import dataclass

import numpy as np

from solscreen.vision.assnet.region import RADIUS, SIZE, Grey

CELL = 80
CORNERS = [
    (x, y)
    for y in range(0, SIZE, CELL)
    for x in range(0, SIZE, CELL)
    if all(np.hypot(x + i - RADIUS, y + j - RADIUS) < RADIUS for i in (0, CELL) for j in (0, CELL))
]
"""The top left corners of the cells that lie wholly inside the circle."""


@dataclass(frozen=True)
class Homogeneity:
    mmg: float
    msg: float
    smg: float
    ssg: float


def homogeneity(white: Grey) -> Homogeneity:
    """Equations 3 to 6. As printed, the last lacks a square and is always zero."""
    cells = np.stack([white[y : y + CELL, x : x + CELL] for x, y in CORNERS])
    means, spreads = cells.mean(axis=(1, 2)), cells.std(axis=(1, 2))
    return Homogeneity(*map(float, (means.mean(), spreads.mean(), means.std(), spreads.std())))
