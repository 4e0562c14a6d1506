"""Rendered vials to fit on, a few from each of many rigs."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from solscreen.rendering.chance import any_hue, log_uniform, sometimes
from solscreen.rendering.contents import WHITE, Contents
from solscreen.rendering.render import Rendered, render
from solscreen.rendering.rigs import another_vial, random_scene
from solscreen.rendering.sampling import random_contents
from solscreen.rendering.scene import Scene, bench_scene
from solscreen.titration.verdict import Box, floor_share
from solscreen.vision.boxes import Region
from solscreen.vision.default import views
from solscreen.vision.default.backbone import PATCH
from solscreen.vision.default.fitting import variations
from solscreen.vision.default.fitting.vials import PER_RIG, UNKNOWN, Facts, Shot

FIRST_SCENE = 100_000
"""Rendered scenes with lower seeds are left for tests and benchmarks."""
_TOO_LITTLE = 0.02
"""As a share of the vessel's capacity."""
_PLENTY_MG_ML = 2.0
"""Per mL of capacity."""


def rendered_shots(seed: int, rng: Generator) -> list[Shot]:
    is_titration = rng.random() < 0.6
    on_bench = rng.random() < (0.3 if is_titration else 0.1)
    scene = bench_scene(seed) if on_bench else _scene(rng, only_vials=is_titration)
    with_cap = rng.random() < (0.1 if is_titration else 0.35)
    low_part = not is_titration and rng.random() < 0.07
    series = _titration(scene, rng) if is_titration else _assorted(scene, rng)
    framing, shots = rng.integers(2**31), []
    for number, contents in enumerate(series, start=PER_RIG * seed):
        if not on_bench and rng.random() < 0.3:
            scene = another_vial(scene, number)
        rendered, contents = _if_visible(scene, contents, number, 0.001 if on_bench else 0.003)
        box = rendered.outer_box if with_cap else rendered.box
        facts = _facts(rendered, contents, scene)._replace(in_series=is_titration)
        if low_part:
            box, facts = _low_part(box, facts, rendered)
        if rng.random() < 0.025:
            box, facts = variations.cut_short(rendered.box, rng), Facts(footless=1)
        region = variations.misplace(box, np.random.default_rng(framing), rng)
        fill = min(1.0, facts.fill * (box[2] - box[0]) / (region[3] - region[1]))
        facts = facts._replace(fill=UNKNOWN if np.isnan(facts.fill) else fill)
        seen = views.contents_views(rendered.pixels, region)
        shots.append(Shot(seen, facts, -seed if on_bench else seed, _maps(rendered, region)))
    return shots


def _scene(rng: Generator, *, only_vials: bool) -> Scene:
    while True:
        scene = random_scene(FIRST_SCENE + int(rng.integers(2**30)))
        if not only_vials or scene.vial.kind == "20 mL":
            return scene
        if scene.vial.kind.endswith("mL") and rng.random() < 0.4:
            return scene


def _assorted(scene: Scene, rng: Generator) -> list[Contents]:
    """Crusts and layers are rare otherwise, so every rig gets one or two."""
    usual = PER_RIG - int(rng.integers(1, 3))
    contents = [random_contents(int(rng.integers(2**31)), scene.vial) for _ in range(usual)]
    return contents + [_crust_or_layers(scene, rng) for _ in range(PER_RIG - usual)]


def _crust_or_layers(scene: Scene, rng: Generator) -> Contents:
    while True:
        contents = random_contents(int(rng.integers(2**31)), scene.vial)
        if contents.upper_ml or contents.crust_mg:
            return contents


def _titration(scene: Scene, rng: Generator) -> Iterator[Contents]:
    """A blank, then one solid in many amounts. The last traces decide a run, so most are those.

    The fill and the solution's colour are drawn apart from the amount, and so say nothing of it.
    """
    size = scene.vial.capacity_ml / 20
    colour = WHITE if rng.random() < 0.55 else any_hue(rng, (0.2, 1.0), (0.5, 1.0))
    grain_um, glassy = log_uniform(rng, 10, 600), sometimes(rng, 0.5, 0.0, 0.85)
    suspended = 0.9 * math.exp(-log_uniform(rng, 0.6, 2.5) * (grain_um / 150) ** 2)

    def solution(strength: float) -> Contents:
        red, green, blue = (1 - strength * (1 - part) for part in colour)
        return Contents(
            liquid_ml=size * log_uniform(rng, 0.8, 20),
            solid_mg=0.0,
            grain_um=grain_um,
            suspended=suspended * rng.uniform(0.6, 1),
            solid_colour=colour,
            liquid_colour=(red, green, blue),
            translucency=glassy,
            layout_seed=int(rng.integers(2**31)),
        )

    yield solution(0.0)
    for number in range(1, PER_RIG):
        look, kind = solution(rng.triangular(0.05, 0.8, 0.85)), rng.random()
        least_mg, most_mg = (0.3, 10) if rng.random() < 0.42 else (5, 1000)
        solid_mg = log_uniform(rng, least_mg, most_mg * floor_share(20 * size))
        if number == 1 or kind < 0.1:
            yield look
        elif kind < 0.16:
            dry_mg = size * log_uniform(rng, 5, 1500) * (rng.random() < 0.8)
            yield replace(look, liquid_ml=0.0, solid_mg=dry_mg, suspended=0.0)
        elif kind < 0.19:
            liquid_ml = min(look.liquid_ml, 16 * size)
            yield replace(look, liquid_ml=liquid_ml, crust_mg=size * log_uniform(rng, 3, 80))
        elif kind < 0.22:
            lower_ml, upper_ml = size * rng.uniform(1.5, 10, 2)
            yield replace(look, liquid_ml=lower_ml, upper_ml=upper_ml)
        else:
            yield replace(look, solid_mg=solid_mg)


def _if_visible(
    scene: Scene, contents: Contents, seed: int, least_area: float
) -> tuple[Rendered, Contents]:
    """A trace that leaves no mark is taken out, as it would only teach guessing.

    Plenty stays in even so: a solution that is dark enough to hide it must not pass for clear.
    """
    rendered = render(scene, contents, seed)
    if contents.clear or contents.solid_mg > _PLENTY_MG_ML * scene.vial.capacity_ml:
        return rendered, contents
    without = render(scene, contents.cleared(), seed)
    marked = np.count_nonzero(cv2.absdiff(rendered.pixels, without.pixels).max(-1) > 10)
    visible = marked > least_area * (rendered.box[2] - rendered.box[0]) ** 2
    return (rendered, contents) if visible else (without, contents.cleared())


def _facts(rendered: Rendered, contents: Contents, scene: Scene) -> Facts:
    """`fill` is still in widths of the vessel."""
    dry = contents.liquid_ml < _TOO_LITTLE * scene.vial.capacity_ml
    facts = Facts(
        clear=1 if contents.clear else UNKNOWN,
        dry=dry,
        solid_mg=contents.solid_mg / floor_share(scene.vial.capacity_ml),
        crust=contents.crust_mg > 0,
        layers=contents.upper_ml > 0,
        fill=rendered.level or 0.0,
    )
    if not contents.solid_mg:
        return facts
    veiled = rendered.solid_mask[rendered.liquid_mask > 0.5] > 0.15
    return facts._replace(clear=0, cloudy=not dry and bool(veiled.sum() > 0.8 * veiled.size))


def _low_part(box: Box, facts: Facts, rendered: Rendered) -> tuple[Box, Facts]:
    """A close-up of the foot, in which the surface may be out of sight."""
    x0, y0, x1, y1 = box
    hidden = (rendered.level or 0) > 0.6
    if facts.crust or (hidden and facts.layers):
        facts = facts._replace(crust=UNKNOWN, layers=UNKNOWN)
    return (x0, max(y0, y1 - (x1 - x0)), x1, y1), facts


def _maps(rendered: Rendered, box: Region) -> Tensor:
    masks = (np.dstack([rendered.solid_mask, rendered.liquid_mask]) * 255).astype(np.uint8)
    seen = [views.cut(masks, region, size) for region, size in views.foot_and_body(box)]
    pooled = [
        view.reshape(view.shape[0] // PATCH, PATCH, -1, PATCH, 2).mean((1, 3)).reshape(-1, 2)
        for view in seen
    ]
    return torch.from_numpy(np.concatenate(pooled) / 255).float()
