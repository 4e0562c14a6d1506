"""Pictures of what each stage found."""

from collections.abc import Sequence

from torch import Tensor

from solscreen.vision.backend import Pixels
from solscreen.vision.marks import GREEN, RED, outlined, tinted
from solscreen.vision.solis.crops import shrunk
from solscreen.vision.solis.detector import Detection

_SIDE = 448
_FULL_RED = 8.0
"""The least log odds that are drawn in full, so that a clear vial's noise stays faint."""


def detections(pixels: Pixels, vials: Sequence[Detection]) -> Pixels:
    for vial in vials:
        pixels = tinted(pixels, 0.3 * vial.mask, GREEN)
    return outlined(pixels, [vial.box for vial in vials])


def enlarged(crop: Tensor) -> Pixels:
    return shrunk(crop.permute(1, 2, 0).contiguous().numpy(), _SIDE)


def activation(crop: Pixels, log_odds: Tensor) -> Pixels:
    """Red where the classifier saw solid."""
    shares = log_odds.clamp(min=0) / max(_FULL_RED, float(log_odds.max()))
    return tinted(crop, 0.6 * shares.numpy(), RED)
