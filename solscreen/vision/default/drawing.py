"""Pictures of what the backend found."""

import numpy as np
from numpy.typing import NDArray

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.boxes import Region
from solscreen.vision.default import views
from solscreen.vision.default.backbone import PATCH
from solscreen.vision.default.heads import FOOT_PATCHES
from solscreen.vision.marks import BLUE, RED, Colour, tinted

_ZOOM = 3


def contents(pixels: Pixels, box: Box, maps: NDArray[np.float32]) -> dict[str, Pixels]:
    """`maps` holds each patch's share of solid and of liquid."""
    foot, body = views.foot_and_body(box)
    return {
        "liquid": _overlay(pixels, *body, maps[FOOT_PATCHES:, 1], BLUE),
        "solid": _overlay(pixels, *body, maps[FOOT_PATCHES:, 0], RED),
        "solid-at-foot": _overlay(pixels, *foot, maps[:FOOT_PATCHES, 0], RED),
    }


def _overlay(
    pixels: Pixels,
    region: Region,
    size: tuple[int, int],
    shares: NDArray[np.float32],
    colour: Colour,
) -> Pixels:
    view = views.cut(pixels, region, (size[0] * _ZOOM, size[1] * _ZOOM))
    return tinted(view, 0.6 * shares.reshape(size[1] // PATCH, -1), colour)
