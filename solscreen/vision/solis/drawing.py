"""Pictures of what each stage found."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from solscreen.vision.backend import Pixels
from solscreen.vision.solis.crops import shrunk
from solscreen.vision.solis.detector import Detection

_GREEN, _RED = (0, 220, 0), (255, 40, 40)
_SIDE = 448
_FULL_RED = 8.0
"""The least log odds that are drawn in full, so that a clear vial's noise stays faint."""


def detections(pixels: Pixels, vials: Sequence[Detection]) -> Pixels:
    picture = pixels.copy()
    for vial in vials:
        picture = _tinted(picture, 0.3 * vial.mask, _GREEN)
        cv2.rectangle(picture, vial.box[:2], vial.box[2:], _GREEN, max(2, len(pixels) // 250))
    return picture


def enlarged(crop: Tensor) -> Pixels:
    return shrunk(crop.permute(1, 2, 0).contiguous().numpy(), _SIDE)


def activation(crop: Pixels, log_odds: Tensor) -> Pixels:
    """Red where the classifier saw solid."""
    shares = log_odds.clamp(min=0) / max(_FULL_RED, float(log_odds.max()))
    return _tinted(crop, 0.6 * shares.numpy(), _RED)


def _tinted(pixels: Pixels, shares: NDArray[np.float32], colour: tuple[int, int, int]) -> Pixels:
    share = cv2.resize(shares, pixels.shape[1::-1])[..., None]
    return (pixels + share * (np.array(colour, np.float32) - pixels)).astype(np.uint8)
