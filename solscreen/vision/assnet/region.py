"""Cuts out the liquid at the paper's scale, and removes the screen's moiré from it."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from solscreen.vision.assnet.circle import Circle
from solscreen.vision.backend import Pixels

Grey = NDArray[Any]
"""The circle's square, SIZE × SIZE, as uint8."""
Mask = NDArray[np.bool_]

RADIUS = 300
"""The paper's pixel constants belong to a liquid of about this radius."""
SIZE = 2 * RADIUS
ALPHA, BETA = 1.0, 1.2
SCREEN_LEVEL = 175
"""The bare screen is brought to this level, whatever the exposure. Equations 1 and 2 turn all
above 160 white, so a shadow of less than a tenth is taken for moiré."""


@cache
def disc(share: float = 1.0) -> Mask:
    """The pixels within that share of the radius."""
    offsets = np.arange(SIZE) + 0.5 - RADIUS
    return np.hypot(offsets, offsets[:, None]) <= share * RADIUS


def cut(pixels: Pixels, circle: Circle) -> Pixels:
    side = round(2 * circle.radius)
    square = cv2.getRectSubPix(pixels, (side, side), _whole_pixel_centre(circle, side))
    way = cv2.INTER_AREA if side > SIZE else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(square, (SIZE, SIZE), interpolation=way), np.uint8)


def _whole_pixel_centre(circle: Circle, side: int) -> tuple[float, float]:
    """A cut between pixels would blur the finest grains."""
    half = (side - 1) / 2
    return round(circle.x - 0.5 - half) + half, round(circle.y - 0.5 - half) + half


def clearest_channel(square: Pixels) -> Grey:
    """The one that the liquid's colour dims least."""
    return square[..., square[disc(0.45)].mean(axis=0).argmax()]


def levelled(square: Pixels) -> Pixels:
    """By the rim and the corners, where there is little or no liquid."""
    screen = np.percentile(square[::4, ::4][~disc(0.9)[::4, ::4]], 85, axis=0)
    gains = SCREEN_LEVEL / screen.clip(1)
    return np.asarray(cv2.transform(square, np.diag(gains)), np.uint8)


def enhanced(pixels: Pixels) -> Pixels:
    """Equations 1 and 2."""
    gained = np.clip(BETA * np.arange(256), 0, 255)
    table = np.clip((1 + ALPHA) * gained - 128 * ALPHA, 0, 255).round().astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, table), np.uint8)


def to_grey(square: Pixels) -> Grey:
    return cv2.cvtColor(square, cv2.COLOR_RGB2GRAY)


def without_moire(square: Pixels) -> Grey:
    grey = to_grey(enhanced(square))
    return cv2.fastNlMeansDenoising(grey, h=9, templateWindowSize=5, searchWindowSize=9)
