"""One photograph of a flask, on the white background or the checked one."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from solscreen.rendering.camera import photograph
from solscreen.rendering.chance import stream
from solscreen.rendering.contents import Contents
from solscreen.rendering.flask.scene import FlaskScene
from solscreen.rendering.flask.solids import grain_cover, haze_mm2
from solscreen.rendering.flask.tablet import dry_flask, ink, millimetres
from solscreen.rendering.paint import Field, Pixels, blur, rgb, step, to_canvas, to_pixels

_COLOUR_PATH_MM = 8.0
"""`Contents.liquid_colour` is the light that is left after this depth."""
_LEAST_ML = 0.01


@dataclass(frozen=True)
class _Pool:
    """The liquid, over the part of the picture that it covers."""

    part: tuple[slice, slice]
    wet: Field
    white: Field
    """Its look on the white background."""
    lines: Field
    """The share of that light which the checked background takes away."""


def render(scene: FlaskScene, contents: Contents, *, checked: bool, noise_seed: int) -> Pixels:
    pixels = dry_flask(scene, checked).copy()
    if contents.liquid_ml >= _LEAST_ML:
        pool = _pool(scene, contents)
        liquid = pool.white * (1 - pool.lines) if checked else pool.white
        dry = to_canvas(pixels[pool.part])
        pixels[pool.part] = to_pixels(dry + pool.wet * (liquid - dry))
    return photograph(pixels, scene.camera, noise_seed)


@lru_cache(maxsize=1)
def _pool(scene: FlaskScene, contents: Contents) -> _Pool:
    """Kept, since both photographs of a look show the same one."""
    radius, per_mm = scene.pool_mm(contents.liquid_ml), scene.camera.px_per_mm
    x, y = millimetres(scene)
    rows, columns = (
        slice(*np.searchsorted(at.ravel(), [-radius - 1, radius + 1])) for at in (y, x)
    )
    x, y = x[:, columns], y[rows]
    out = (x**2 + y**2) / radius**2
    depth = (1 - out).clip(0)  # As a share of the greatest.

    path = depth * (scene.depth_mm(contents.liquid_ml) / _COLOUR_PATH_MM)
    colour = np.exp(np.log(rgb(contents.liquid_colour).clip(0.002)) * path)
    haze = 2 * depth * (haze_mm2(contents) / (math.pi * radius**2))
    grains = grain_cover(contents, x, y, radius, per_mm) + _dust(scene, x, y)
    past_grains = np.exp(-1.6 * (1 - 0.8 * contents.translucency) * grains)
    # Light that is scattered mostly still arrives, tinted, but carries no picture of the screen.
    tint = rgb(contents.solid_colour)
    through_haze = 1 / (1 + haze * (1.05 - 0.85 * tint))
    through_grains = past_grains + (1 - past_grains) * (0.08 + 0.3 * tint)
    screen = to_canvas(dry_flask(scene, False)[rows, columns]) * (
        _moire(scene, x, y) / scene.dry_glass
    )
    white = screen * colour * through_haze * through_grains + _glints(scene, x, y)

    # The liquid is a lens, which magnifies the grid and bows its lines.
    shrink = (1 - 0.38 * radius / scene.radius_mm) * (1 - 0.08 * out)
    lines = ink(scene, x * shrink, y * shrink) * np.exp(-haze) * past_grains
    wet = step(radius * (1 - np.sqrt(out)), 0.3)
    return _Pool((rows, columns), wet, white, lines)


def _moire(scene: FlaskScene, x: Field, y: Field) -> Field:
    """The screen's pixels beat with the sensor's, in fine rings that the lens bends."""
    rng = stream("moire", scene.seed)
    across, down = rng.uniform(-12, 12), rng.choice([-1, 1]).item() * rng.uniform(10, 40)
    rings = np.hypot((x - across) * rng.uniform(0.2, 0.8), y - down) / rng.uniform(0.3, 0.6)
    patches = 0.6 + 0.4 * np.sin(y / rng.uniform(2, 5) + rng.uniform(0, 6))
    return 1 + scene.moire * patches * np.sin(2 * math.pi * rings)


def _glints(scene: FlaskScene, x: Field, y: Field) -> Field:
    """The room's lamps, mirrored in the surface."""
    rng = stream("glints", scene.seed)
    layer = np.zeros((y.size, x.size), np.float32)
    for _ in range(2):
        start = rng.uniform(0.25, 0.75, 2) * layer.shape[::-1]
        ends = np.rint([start, start + rng.normal(0, 0.03 * x.size, 2)]).astype(int).tolist()
        cv2.line(layer, ends[0], ends[1], (scene.glint,), int(rng.integers(2, 4 + x.size // 50)))
    return blur(layer, 1)


def _dust(scene: FlaskScene, x: Field, y: Field) -> Field:
    """Specks on the glass, which no solvent removes."""
    rng = stream("dust", scene.seed)
    cover = np.zeros((y.size, x.size), np.float32)
    for _ in range(scene.dust):
        across, down = rng.uniform(-18, 18, 2).tolist()
        spread = 2 * rng.uniform(0.05, 0.13) ** 2
        cover += 0.5 * np.exp(-((x - across) ** 2) / spread) * np.exp(-((y - down) ** 2) / spread)
    return cover
