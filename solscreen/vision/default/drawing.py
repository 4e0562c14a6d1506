"""Pictures of what the backend found."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.default import views
from solscreen.vision.default.backbone import PATCH
from solscreen.vision.default.heads import FOOT_PATCHES

_ZOOM = 3
_GREEN, _RED, _BLUE = (0, 220, 0), (255, 40, 40), (40, 120, 255)


def boxes(pixels: Pixels, found: Sequence[Box]) -> Pixels:
    picture = pixels.copy()
    for box in found:
        cv2.rectangle(picture, box[:2], box[2:], _GREEN, max(2, min(pixels.shape[:2]) // 250))
    return picture


def contents(pixels: Pixels, box: Box, maps: NDArray[np.float32]) -> dict[str, Pixels]:
    """`maps` holds each patch's share of solid and of liquid."""
    foot, body = views.foot_and_body(box)
    return {
        "liquid": _overlay(pixels, *body, maps[FOOT_PATCHES:, 1], _BLUE),
        "solid": _overlay(pixels, *body, maps[FOOT_PATCHES:, 0], _RED),
        "solid-at-foot": _overlay(pixels, *foot, maps[:FOOT_PATCHES, 0], _RED),
    }


def _overlay(
    pixels: Pixels,
    region: views.Region,
    size: tuple[int, int],
    shares: NDArray[np.float32],
    colour: tuple[int, int, int],
) -> Pixels:
    large = size[0] * _ZOOM, size[1] * _ZOOM
    view = views.cut(pixels, region, large)
    share = cv2.resize(shares.reshape(size[1] // PATCH, -1), large)[..., None]
    return (view + 0.6 * share * (np.array(colour) - view)).astype(np.uint8)
