"""Everything about a photograph that stays the same through a titration."""

import math
from dataclasses import dataclass
from typing import Literal, TypeVar

from numpy.random import Generator

from solscreen.rendering.chance import (
    any_hue,
    grey,
    lab_colour,
    lamp_colour,
    log_uniform,
    sometimes,
    stream,
)
from solscreen.rendering.contents import WHITE, Colour

Pattern = Literal["plain", "gradient", "panel", "stripes", "clutter"]
Marking = Literal["none", "writing", "graduations", "label"]
Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Vial:
    """Lengths are in mm. The defaults are those of a 20 mL scintillation vial."""

    radius: float = 13.75
    body_height: float = 50.0
    neck_radius: float = 10.5
    neck_height: float = 8.0
    wall: float = 1.15
    foot: float = 1.8
    cap: Colour | None = None
    marking: Marking = "none"
    wetness: float = 0.15
    """How many droplets cling to the wall, from 0 to 1."""
    condensation: float = 0.0
    bubbles: int = 0
    bar_length: float = 8.0
    """Zero for no stir bar."""
    bar_stands: bool = False
    probe_radius: float = 0.4
    """A needle or a probe. Zero for none."""
    probe_tip: float = 44.0
    """Height of its lower end."""

    @property
    def bore(self) -> float:
        return self.radius - self.wall

    @property
    def floor_area(self) -> float:
        return math.pi * self.bore**2


@dataclass(frozen=True)
class Light:
    colour: Colour = WHITE
    strength: float = 0.95
    side: float = -0.6
    """From -1 (left) to 1 (right)."""
    gloss: float = 0.5
    """How strongly the room shows in the glass."""
    sparkle: float = 0.45
    """How bright the rims of the meniscus and the foot are."""
    spill: float = 0.1
    """The share of the light that has bounced off the backdrop."""

    @property
    def hardness(self) -> float:
        """In soft, even light the dark lines of glass all but vanish."""
        return min(1.0, 2.2 * self.sparkle)


@dataclass(frozen=True)
class Backdrop:
    pattern: Pattern
    wall: Colour
    floor: Colour
    stir_plate: bool = True
    reflection: float = 0.1
    shadow: float = 0.3


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    px_per_mm: float
    base: tuple[float, float]
    """The pixel under the middle of the vial's foot."""
    elevation_deg: float
    distance_mm: float = 300.0
    roll_deg: float = 0.0
    blur_px: float = 0.6
    sharpening: float = 0.0
    noise: float = 2.0
    """Standard deviation, in grey levels out of 255."""
    gains: Colour = WHITE
    """Exposure and white balance."""
    jpeg_quality: int | None = None


@dataclass(frozen=True)
class Scene:
    seed: int
    """Fixes the details that have no field: clutter, reflections, writing."""
    vial: Vial
    light: Light
    backdrop: Backdrop
    camera: Camera


def bench_scene(seed: int) -> Scene:
    """The simulator's rig: a well-lit 20 mL vial on a stir plate, under a dosing needle."""
    rng = stream("bench", seed)
    light = Light(
        colour=any_hue(rng, (0.0, 0.05), (1.0, 1.0)),
        strength=rng.uniform(0.9, 1.0),
        side=rng.uniform(-0.8, -0.5),
    )
    backdrop = Backdrop("plain", wall=grey(rng, 0.1, 0.2), floor=grey(rng, 0.2, 0.3))
    base = (rng.uniform(290, 350), rng.uniform(415, 430))
    camera = Camera(640, 480, rng.uniform(6.0, 6.6), base, elevation_deg=rng.uniform(8, 11))
    return Scene(seed, Vial(), light, backdrop, camera)


def random_scene(seed: int) -> Scene:
    """Any rig that a lab might build."""
    rng = stream("scene", seed)
    vial = _random_vial(rng)
    soft = rng.random() < 0.2
    light = Light(
        colour=lamp_colour(rng),
        strength=rng.triangular(0.6, 1.0, 1.0),
        side=rng.uniform(-0.9, 0.9),
        gloss=rng.uniform(0.02, 0.3) if soft else rng.uniform(0.1, 1.5),
        sparkle=rng.uniform(0.03, 0.2) if soft else rng.uniform(0.2, 1.2),
        spill=rng.uniform(0.4, 0.95) if soft else rng.triangular(0.0, 0.0, 0.8),
    )
    return Scene(seed, vial, light, _random_backdrop(rng), _random_camera(rng, vial))


def _random_vial(rng: Generator) -> Vial:
    radius = rng.triangular(10.5, 13.75, 17.0)
    # Every shape holds the same, so that any contents fit any scene.
    body_height = 7 + rng.uniform(20_500, 23_500) / (math.pi * (radius - 1.15) ** 2)
    cap = lab_colour(rng) if rng.random() < 0.5 else None
    return Vial(
        radius=radius,
        body_height=body_height,
        neck_radius=radius * rng.uniform(0.6, 0.9),
        neck_height=rng.uniform(8, 14),
        wall=rng.uniform(0.8, 1.4),
        foot=rng.uniform(1.0, 2.8),
        cap=cap,
        marking=_one_of(rng, {"none": 14, "writing": 3, "graduations": 2, "label": 2}),
        wetness=sometimes(rng, 0.65, 0.1, 1.0),
        condensation=sometimes(rng, 0.2, 0.1, 1.0),
        bubbles=round(sometimes(rng, 0.25, 1, 7)),
        bar_length=sometimes(rng, 0.55, 5, 14),
        bar_stands=rng.random() < 0.45,
        probe_radius=sometimes(rng, 0.15 if cap else 0.55, 0.3, 1.6),
        probe_tip=log_uniform(rng, 3.5, 30),
    )


def _random_backdrop(rng: Generator) -> Backdrop:
    pattern: Pattern = _one_of(
        rng, {"plain": 7, "gradient": 3, "panel": 2, "stripes": 1, "clutter": 7}
    )
    wall = grey(rng, 0.03, 0.7) if pattern == "clutter" else lab_colour(rng)
    return Backdrop(
        pattern,
        wall,
        floor=wall if rng.random() < 0.45 else grey(rng, 0.03, 0.9),
        stir_plate=rng.random() < 0.3,
        reflection=sometimes(rng, 0.4, 0.1, 0.45),
        shadow=rng.uniform(0.0, 0.5),
    )


def _random_camera(rng: Generator, vial: Vial) -> Camera:
    elevation = rng.uniform(0, 20)
    toe = vial.radius * math.sin(math.radians(elevation))
    if rng.random() < 0.25:  # A tight crop.
        scale = rng.uniform(180, 440) / vial.body_height
        width = round(2 * vial.radius * scale * rng.uniform(1.02, 1.3))
        height = round((vial.body_height + toe) * scale * rng.uniform(1.04, 1.25))
        base = (width / 2, height - (toe + rng.uniform(0.3, 1.5)) * scale)
    else:
        sizes = [(640, 480), (640, 480), (640, 360), (480, 640), (512, 512), (360, 480)]
        width, height = sizes[rng.integers(len(sizes))]
        scale = height * rng.triangular(0.2, 0.6, 0.88) / (vial.body_height + vial.neck_height)
        scale = min(scale, 0.4 * width / vial.radius)
        side, top = (vial.radius + 2) * scale, (vial.body_height + vial.neck_height) * scale
        base = (rng.uniform(side, width - side), rng.uniform(top, height - (toe + 1) * scale))
    red, green, blue = (rng.triangular(0.65, 1.05, 1.25) * rng.uniform(0.96, 1.04, 3)).tolist()
    return Camera(
        width,
        height,
        scale,
        base,
        elevation,
        distance_mm=log_uniform(rng, 120, 600),
        roll_deg=sometimes(rng, 0.5, -3, 3),
        blur_px=max(0.4, scale * log_uniform(rng, 0.05, 0.55)),
        sharpening=sometimes(rng, 0.4, 0.2, 1.0),
        noise=log_uniform(rng, 0.6, 5),
        gains=(red, green, blue),
        jpeg_quality=int(rng.integers(45, 96)) if rng.random() < 0.8 else None,
    )


def _one_of(rng: Generator, odds: dict[Choice, int]) -> Choice:
    total = sum(odds.values())
    return list(odds)[rng.choice(len(odds), p=[share / total for share in odds.values()])]
