"""Tells cheaply whether the vial is still where it was found."""

import cv2
import numpy as np
from numpy.typing import NDArray

from solscreen.vision.backend import Pixels
from solscreen.vision.default import views
from solscreen.vision.default.locator import Sighting

_ALIKE = 0.9


class Anchor:
    """Remembers the vial's shoulder, which dosing and stirring leave as it is."""

    def __init__(self, pixels: Pixels, vial: Sighting) -> None:
        self.vial = vial
        self._shape = pixels.shape
        self._edges = self._shoulder_edges(pixels)

    def holds(self, pixels: Pixels) -> bool:
        if pixels.shape != self._shape:
            return False
        return float(np.vdot(self._edges, self._shoulder_edges(pixels))) > _ALIKE

    def _shoulder_edges(self, pixels: Pixels) -> NDArray[np.float32]:
        x0, y0, x1, _ = self.vial.box
        shoulder = views.around((x0, y0, x1, y0 + 1), pixels, 0.45)
        grey = views.cut(pixels, shoulder, (60, 24)).mean(-1, dtype=np.float32)
        edges = grey - cv2.GaussianBlur(grey, (0, 0), 2)
        return edges / (np.linalg.norm(edges) + 1e-3)
