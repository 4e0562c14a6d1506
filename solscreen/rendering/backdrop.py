"""The room behind the vial and the surface under it."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from solscreen.rendering.chance import grey, lab_colour, stream
from solscreen.rendering.clutter import add_clutter, ink
from solscreen.rendering.paint import Pixels, blur, mottle
from solscreen.rendering.scene import Scene


@lru_cache(maxsize=4)
def draw_backdrop(scene: Scene) -> Pixels:
    """The result is shared between calls: copy it before drawing on it."""
    rng = stream("backdrop", scene.seed)
    pixels = blur(_wall(scene, rng), rng.uniform(0.4, 2.0))
    _add_floor(pixels, scene, rng)
    shape = pixels.shape[:2]
    fall_off = np.linspace(-0.12, 0.12, shape[1], dtype=np.float32) * scene.light.side
    shading = 1 + fall_off + 0.05 * mottle(rng, shape, 170, 170)
    return cv2.multiply(pixels, cv2.merge([shading] * 3), dtype=cv2.CV_8U)


def _wall(scene: Scene, rng: Generator) -> Pixels:
    camera, backdrop = scene.camera, scene.backdrop
    size = (camera.width, camera.height)
    corners = np.full((2, 2, 3), ink(backdrop.wall), np.uint8)
    if backdrop.pattern == "gradient":
        corners[rng.integers(2)] = ink(lab_colour(rng))
        corners = np.rot90(corners, int(rng.integers(2))).copy()
    pixels = cv2.resize(corners, size)
    if backdrop.pattern == "panel":
        half_width = rng.uniform(18, 60) * camera.px_per_mm
        top = camera.base[1] - rng.uniform(45, 100) * camera.px_per_mm
        left, right = int(camera.base[0] - half_width), int(camera.base[0] + half_width)
        cv2.rectangle(pixels, (left, int(top)), (right, size[1]), ink(grey(rng, 0.85, 1)), -1)
    elif backdrop.pattern == "stripes":
        period = max(2, int(rng.uniform(1.5, 8) * camera.px_per_mm))
        along, down = [(1, 0), (0, 1), (1, 1)][rng.integers(3)]
        rows, columns = np.ogrid[: size[1], : size[0]]
        pixels[(along * (columns // period) + down * (rows // period)) % 2 == 0] = ink(
            lab_colour(rng)
        )
    elif backdrop.pattern == "clutter":
        add_clutter(pixels, scene, rng)
    return pixels


def _add_floor(pixels: Pixels, scene: Scene, rng: Generator) -> None:
    camera, backdrop = scene.camera, scene.backdrop
    scale, (x, y) = camera.px_per_mm, (round(value) for value in camera.base)
    slope = math.sin(math.radians(camera.elevation_deg))
    horizon = max(0, int(y - (1 + slope * rng.uniform(18, 50)) * scale))
    floor = np.array(ink(backdrop.floor)) * rng.uniform(0.8, 1.2)
    cv2.rectangle(pixels, (0, horizon), (camera.width, camera.height), floor.tolist(), -1)
    if backdrop.stir_plate:
        radius = rng.uniform(28, 42) * scale
        axes = (int(radius), int(radius * slope) + 1)
        for drop in range(int(5 * scale), -1, -1):
            shade = (floor * (0.45 if drop > 1 else 1.5 if drop else 0.8) + 6).tolist()
            cv2.ellipse(pixels, (x, y + drop), axes, 0, 0, 360, shade, -1, cv2.LINE_AA)
    if backdrop.pattern == "clutter":  # Spilt powder is not in the vial.
        for dx, dy in rng.normal(0, (18 * scale, 3 * scale), (int(120 * rng.random() ** 3), 2)):
            cv2.circle(pixels, (int(x + dx), int(y + abs(dy))), 1, ink(grey(rng, 0.4, 0.9)), -1)
