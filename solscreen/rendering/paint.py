"""Brushes. A canvas is (3, rows, columns) and a layer (rows, columns), both from 0 to 1."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from solscreen.rendering.contents import Colour

Field = NDArray[Any]
"""Values over the picture, as float32."""
Pixels = NDArray[Any]
"""Rows, columns and RGB, as uint8."""


def rgb(colour: Colour) -> Field:
    return np.array(colour, np.float32).reshape(3, 1, 1)


def to_canvas(pixels: Pixels) -> Field:
    # Colour comes first because numpy is several times slower along a last axis of three.
    return np.stack(cv2.split(pixels)) * np.float32(1 / 255)


def to_pixels(canvas: Field) -> Pixels:
    return cv2.merge([cv2.convertScaleAbs(plane, alpha=255) for plane in canvas])


def paint(canvas: Field, colour: Field | float, cover: Field) -> None:
    """Lays a colour, or another canvas, over the rows that `cover` touches."""
    touched = np.flatnonzero(cover.max(axis=1) > 0.002)
    if touched.size:
        rows = slice(touched[0], touched[-1] + 1)
        change = np.broadcast_to(np.asarray(colour, np.float32), canvas.shape)[:, rows]
        change = change - canvas[:, rows]
        change *= unit(cover[rows])
        canvas[:, rows] += change


def unit(values: Field) -> Field:
    return values.clip(0, 1)


def step(distance: Field, softness: float) -> Field:
    """Goes from 0 to 1 as `distance` turns positive."""
    return unit(distance * (1 / softness) + 0.5)


def bump(distance: Field, half_width: Field | float) -> Field:
    """A bell that is 1 at zero and ends at twice `half_width`."""
    return np.square(unit(1 - np.square(distance * (0.5 / half_width))))


def blur(values: Field, sigma_px: float) -> Field:
    return cv2.GaussianBlur(values, (0, 0), max(sigma_px, 0.3))


def mottle(rng: Generator, shape: tuple[int, ...], cell_y: float, cell_x: float) -> Field:
    """Smooth noise of about unit spread, with cells of the given size in pixels."""
    cells = (int(shape[0] / max(cell_y, 1)) + 2, int(shape[1] / max(cell_x, 1)) + 2)
    coarse = rng.standard_normal(cells, dtype=np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
