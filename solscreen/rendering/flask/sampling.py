"""Random flasks whose class is known, to train on."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from solscreen.rendering.chance import any_hue, log_uniform, sometimes, stream
from solscreen.rendering.contents import WHITE, Contents
from solscreen.rendering.flask.render import render
from solscreen.rendering.flask.scene import FlaskScene, random_scene
from solscreen.rendering.flask.solids import haze_mm2
from solscreen.rendering.paint import Pixels

Kind = Literal["dissolved", "cloudy", "particles"]
_KINDS: tuple[Kind, ...] = ("dissolved", "particles", "cloudy", "dissolved", "particles")


@dataclass(frozen=True)
class RenderedPair:
    white: Pixels
    checked: Pixels
    kind: Kind


def random_pair(seed: int) -> RenderedPair:
    scene, kind = random_scene(seed), _KINDS[seed % len(_KINDS)]
    contents = _random_contents(scene, kind)
    return RenderedPair(
        render(scene, contents, checked=False, noise_seed=2 * seed),
        render(scene, contents, checked=True, noise_seed=2 * seed + 1),
        kind,
    )


def _random_contents(scene: FlaskScene, kind: Kind) -> Contents:
    """Level and colour are drawn alike for every class, so that neither gives it away."""
    rng = stream("flask contents", scene.seed)
    red, green, blue = any_hue(rng, (0.2, 1.0), (0.8, 1.0))
    strength = sometimes(rng, 0.6, 0.3, 2.0)
    clear = Contents(
        liquid_ml=log_uniform(rng, 2, 24),
        solid_mg=0,
        liquid_colour=(red**strength, green**strength, blue**strength),
        solid_colour=WHITE if rng.random() < 0.5 else any_hue(rng, (0.3, 0.9), (0.3, 0.9)),
        suspended=rng.random() ** 2,
        translucency=sometimes(rng, 0.4, 0.1, 0.7),
        layout_seed=scene.seed,
    )
    if kind == "particles":
        grain_um = log_uniform(rng, 70, 500)
        return replace(
            clear, grain_um=grain_um, solid_mg=log_uniform(rng, 0.1, 300) * grain_um / 150
        )
    if kind == "cloudy":
        one_mg = replace(clear, grain_um=rng.uniform(8, 28), solid_mg=1)
        pool_mm2 = math.pi * scene.pool_mm(clear.liquid_ml) ** 2
        return replace(one_mg, solid_mg=log_uniform(rng, 0.45, 4) * pool_mm2 / haze_mm2(one_mg))
    return clear
