"""Whether a photograph is good enough to judge. Each check returns its reason, or None."""

import cv2
import numpy as np
from numpy.typing import NDArray

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.boxes import Region
from solscreen.vision.default import views

_LEAST_WIDTH_PX = 32
_DARK = 24
_BLOWN = 250
_MOST_BLOWN = 0.85
_MOST_BLUR = 0.027


def exposure_fault(pixels: Pixels, region: Region) -> str | None:
    view = views.cut(pixels, region, (96, 96))
    if np.percentile(view.max(-1), 99.5) < _DARK:
        return "too dark: check the lamp and the lens cap"
    if np.mean(view.min(-1) >= _BLOWN) > _MOST_BLOWN:
        return "overexposed: dim the lamp or shorten the exposure"
    return None


def vial_fault(pixels: Pixels, box: Box) -> str | None:
    if box[2] - box[0] < _LEAST_WIDTH_PX:
        return "the vial is too small in the picture: move the camera closer"
    if fault := exposure_fault(pixels, box):
        return fault
    if blur(pixels, box) > _MOST_BLUR:
        return "blurred: focus the camera on the vial"
    return None


def blur(pixels: Pixels, box: Box) -> float:
    """The spread of the sharpest edges, as a share of the vial's width.

    A known extra blur flattens a sharp edge much and a soft one little, whatever its contrast.
    """
    width, extra = 64, 2.0
    x0, y0, x1, y1 = region = views.around(box, pixels, 0.1)
    scale = width / (box[2] - box[0])
    size = round((x1 - x0) * scale), max(8, round((y1 - y0) * scale))
    grey = views.cut(pixels, region, size).mean(-1, dtype=np.float32)
    softer = np.asarray(cv2.GaussianBlur(grey, (0, 0), extra), np.float32)
    ratio = _steepest(grey) / (_steepest(softer) + 1e-3)
    return extra / max(ratio**2 - 1, 1e-3) ** 0.5 / width


def _steepest(grey: NDArray[np.float32]) -> float:
    return float(np.percentile(np.hypot(*np.gradient(grey)), 99.5))
