"""The tablet and the dry flask on it."""

from functools import lru_cache

import cv2
import numpy as np

from solscreen.rendering.chance import stream
from solscreen.rendering.flask.scene import FlaskScene
from solscreen.rendering.paint import Field, Pixels, blur, bump, mottle, rgb, step, to_pixels

_BENCH = (0.25, 0.25, 0.18)
_BEZEL = 0.08
_INK = 0.88


def millimetres(scene: FlaskScene, coarse: int = 1) -> tuple[Field, Field]:
    """Each column's and each row's distance from the flask's lowest point."""
    camera = scene.camera
    x, y = (
        ((np.arange(size // coarse, dtype=np.float32) + 0.5) * coarse - middle) / camera.px_per_mm
        for size, middle in zip((camera.width, camera.height), camera.base, strict=True)
    )
    return x[None, :], y[:, None]


def ink(scene: FlaskScene, x: Field, y: Field) -> Field:
    """How much light the checked background takes away at these points of the screen."""
    shifts = stream("grid", scene.seed).random(2).tolist()
    lines = []
    for along, shift in zip((x, y), shifts, strict=True):
        squares = along / scene.pitch_mm + shift
        off_mm = abs(squares - np.rint(squares)) * scene.pitch_mm
        lines.append(_INK * step(scene.line_mm / 2 - off_mm, 1 / scene.camera.px_per_mm))
    return np.maximum(*lines)


@lru_cache(maxsize=2)
def dry_flask(scene: FlaskScene, checked: bool) -> Pixels:
    camera = scene.camera
    if checked:
        white = dry_flask(scene, False)
        x, y = millimetres(scene)
        light = cv2.convertScaleAbs(1 - ink(scene, x, y) * _within(scene, x, y, 0), alpha=255)
        return cv2.multiply(white, cv2.merge([light] * 3), scale=1 / 255)
    x, y = millimetres(scene, coarse=3)
    glow = 1 - 0.12 * (x**2 + y**2) / (1.5 * scene.radius_mm) ** 2
    screen, body = _within(scene, x, y, 0), _within(scene, x, y, 4)
    canvas = (
        rgb(scene.screen) * (glow * screen) + _BEZEL * (body - screen) + rgb(_BENCH) * (1 - body)
    )
    small = to_pixels(canvas * _glass(scene, x, y) * _drops(scene, x, y))
    return cv2.resize(small, (camera.width, camera.height))


def _within(scene: FlaskScene, x: Field, y: Field, margin_mm: float) -> Field:
    across, down = 1.35 * scene.radius_mm + margin_mm, 0.92 * scene.radius_mm + margin_mm
    return step(across - abs(x), 0.3) * step(down - abs(y), 0.3)


def _glass(scene: FlaskScene, x: Field, y: Field) -> Field:
    """A bulb that darkens towards its outline, with the neck leaning out of the picture."""
    reach = np.hypot(x, y) / scene.radius_mm
    reach /= 1 + 0.5 * (-y / (np.hypot(x, y) + 1e-3)).clip(0) ** 8
    wall = scene.dry_glass * (1 - 0.3 * reach.clip(0, 1) ** 10)
    return (1 - (1 - wall) * step(1 - reach, 0.01)) * (1 - 0.5 * bump(reach - 1, 0.012))


def _drops(scene: FlaskScene, x: Field, y: Field) -> Field:
    """Each is a small lens: dark on one side and bright on the other."""
    rng = stream("drops", scene.seed)
    spots = np.zeros((y.size, x.size), np.float32)
    per_mm = scene.camera.px_per_mm / 3
    for _ in range(scene.drops):
        at = rng.uniform(0.72, 0.95) * scene.radius_mm * np.exp(2j * np.pi * rng.random())
        centre = round((at.real - x[0, 0]) * per_mm), round((at.imag - y[0, 0]) * per_mm)
        cv2.circle(spots, centre, round(rng.uniform(0.2, 0.9) * per_mm), (1,), cv2.FILLED)
    smudges = 0.003 * mottle(rng, spots.shape, 25, 25)
    return 1 + smudges + blur(0.25 * np.roll(spots, 2, axis=0) - 0.35 * spots, 0.8)
