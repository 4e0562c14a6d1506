"""Radial profile analysis: brightness along twelve diameters, and a parabola through their mean."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from solscreen.vision.assnet.region import RADIUS, Grey

ANGLES = np.radians(np.arange(0, 360, 30, dtype=np.float32))
POSITIONS = np.linspace(-0.9, 0.9, 541, dtype=np.float32)
"""In radii. The rim is left out, since the circle is never exactly on it."""


@dataclass(frozen=True)
class RadialProfile:
    diameters: NDArray[Any]
    minimum: float
    """The c of a·x² + c: the fitted brightness at the centre."""
    curvature: float
    """The a, with x in radii."""

    @property
    def mean(self) -> NDArray[Any]:
        return self.diameters.mean(axis=0)

    @property
    def fit(self) -> NDArray[Any]:
        return self.curvature * POSITIONS**2 + self.minimum

    @property
    def mse(self) -> float:
        return float(np.mean((self.mean - self.fit) ** 2))


def radial_profile(white: Grey) -> RadialProfile:
    x, y = (RADIUS * (1 + np.outer(way(ANGLES), POSITIONS)) - 0.5 for way in (np.cos, np.sin))
    diameters = cv2.remap(white, x, y, cv2.INTER_LINEAR).astype(float)
    curvature, minimum = np.polyfit(POSITIONS**2, diameters.mean(axis=0), 1)
    return RadialProfile(diameters, float(minimum), float(curvature))
