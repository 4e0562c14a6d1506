"""The flask, the tablet and the camera: all that stays the same through a run."""

import math
from dataclasses import dataclass, replace

from solscreen.rendering.chance import log_uniform, sometimes, stream
from solscreen.rendering.contents import Colour
from solscreen.rendering.scene import Camera


@dataclass(frozen=True)
class FlaskScene:
    seed: int
    """Fixes the details that have no field: drops, glints, dust and the moiré's pattern."""
    camera: Camera
    """Its `base` is the pixel under the flask's lowest point."""
    radius_mm: float = 42.0
    """That of a 250 mL flask."""
    pitch_mm: float = 4.6
    line_mm: float = 0.3
    screen: Colour = (0.8, 0.78, 0.81)
    dry_glass: float = 0.93
    """What dry glass lets through, beside glass with liquid on it."""
    moire: float = 0.015
    """Its amplitude, as a share of the screen's light."""
    glint: float = 0.1
    drops: int = 25
    dust: int = 0

    def depth_mm(self, liquid_ml: float) -> float:
        """Of a spherical cap with that volume."""
        share = min(1.0, liquid_ml * 1000 / (2 / 3 * math.pi * self.radius_mm**3))
        return self.radius_mm * (1 - 2 * math.sin(math.asin(1 - share) / 3))

    def pool_mm(self, liquid_ml: float) -> float:
        """The radius of the liquid's surface."""
        depth = self.depth_mm(liquid_ml)
        return math.sqrt(depth * (2 * self.radius_mm - depth))


def bench_scene(seed: int) -> FlaskScene:
    """The simulator's rig: fixed, in focus and clean."""
    rng = stream("flask bench", seed)
    base = (640 + rng.uniform(-30, 30), 480 + rng.uniform(-15, 15))
    return FlaskScene(seed, Camera(1280, 960, rng.uniform(10, 10.6), base, elevation_deg=90))


def random_scene(seed: int) -> FlaskScene:
    """Any phone over any tablet."""
    rng = stream("flask scene", seed)
    height = int(rng.choice([720, 960, 1200], p=[0.2, 0.5, 0.3]))
    width = height * 4 // 3
    base = (width * rng.uniform(0.45, 0.55), height * rng.uniform(0.46, 0.54))
    camera = Camera(width, height, height / 42 * rng.uniform(0.42, 0.56), base, elevation_deg=90)
    red, green, blue = rng.uniform(0.6, 0.88) * rng.uniform(0.94, 1.04, 3)
    return FlaskScene(
        seed,
        replace(
            camera,
            roll_deg=rng.normal(0, 1.5),
            blur_px=rng.uniform(0.4, 0.9),
            sharpening=sometimes(rng, 0.4, 0.2, 0.7),
            noise=log_uniform(rng, 0.7, 3),
            jpeg_quality=int(rng.integers(75, 96)),
        ),
        pitch_mm=rng.uniform(3.6, 5.2),
        line_mm=rng.uniform(0.2, 0.42),
        screen=(red, green, blue),
        dry_glass=rng.uniform(0.88, 0.95),
        moire=sometimes(rng, 0.75, 0.005, 0.04),
        glint=sometimes(rng, 0.8, 0.03, 0.2),
        drops=int(rng.integers(0, 60)),
        dust=int(rng.choice(4, p=[0.5, 0.25, 0.15, 0.1])),
    )
