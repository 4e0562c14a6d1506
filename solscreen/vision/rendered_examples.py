"""Labelled photographs of the simulator's rig, for someone who has none of their own."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from solscreen.rendering.chance import any_hue, log_uniform, stream
from solscreen.rendering.contents import WHITE, Contents
from solscreen.rendering.render import render
from solscreen.rendering.scene import bench_scene
from solscreen.vision.examples import Example, Label
from solscreen.vision.progress import with_progress

RIG = "simulator"

_FIRST_SCENE = 1000
"""Well above the seeds that people give to simulated runs, so that those stay unseen."""
_PER_SCENE = 8
_HAZE_BELOW_UM = 40


def render_examples(folder: Path, count: int, seed: int) -> list[Example]:
    """Every other one is clear. Each scene is a group."""
    folder.mkdir(parents=True, exist_ok=True)
    examples = []
    for index in with_progress(range(count), "Rendering"):
        chance = stream(f"example {index}", seed)
        scene = _FIRST_SCENE + 10_000 * seed + index // _PER_SCENE
        contents = _contents(chance, clear=index % 2 == 0)
        rendered = render(bench_scene(scene), contents, noise_seed=contents.layout_seed)
        file = folder / f"{scene}-{index:05}.jpg"
        Image.fromarray(rendered.pixels).save(file, quality=90)
        group = f"scene-{scene}"
        examples.append(
            Example(file, _label(contents), group, RIG, box=rendered.box, place=file.name)
        )
    return examples


def _contents(chance: np.random.Generator, clear: bool) -> Contents:
    """Fill and colour are drawn alike for both classes, so that neither gives the label away."""
    liquid_ml = log_uniform(chance, 1, 20) if chance.random() < 0.5 else chance.uniform(1, 20)
    colour = any_hue(chance, (0.4, 1.0), (0.6, 1.0)) if chance.random() < 0.25 else WHITE
    strength = chance.uniform(0.1, 0.8)
    red, green, blue = (1 - strength * (1 - part) for part in colour)
    trace = chance.random() < 0.5
    solid_mg = log_uniform(chance, 0.4, 3) if trace else log_uniform(chance, 3, 2000)
    grain_um = log_uniform(chance, 20, 500)
    paused_s = chance.uniform(3, 20)
    return Contents(
        liquid_ml=liquid_ml,
        solid_mg=0.0 if clear else solid_mg,
        grain_um=grain_um,
        suspended=0.9 * math.exp(-paused_s / 8 * (grain_um / 150) ** 2),
        solid_colour=colour,
        liquid_colour=(red, green, blue),
        layout_seed=int(chance.integers(2**31)),
    )


def _label(contents: Contents) -> Label:
    if not contents.solid_mg:
        return "dissolved"
    return "cloudy" if contents.grain_um < _HAZE_BELOW_UM else "particles"
