"""Views of vials with what is known of their contents."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from solscreen.rendering.chance import any_hue, log_uniform
from solscreen.rendering.contents import WHITE, Contents
from solscreen.rendering.render import Rendered, render
from solscreen.rendering.sampling import random_contents
from solscreen.rendering.scene import Scene, bench_scene
from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.boxes import Region
from solscreen.vision.default import views
from solscreen.vision.default.backbone import PATCH, Backbone
from solscreen.vision.default.fitting import augment
from solscreen.vision.default.fitting.photographs import Photograph
from solscreen.vision.default.fitting.scenes import wide_scene
from solscreen.vision.default.heads import PATCHES, contents_patches

UNKNOWN = math.nan
_TOO_LITTLE_ML = 0.4

Draw = Callable[[int, Generator], tuple[Rendered, Contents]]


class Facts(NamedTuple):
    clear: float = UNKNOWN
    dry: float = UNKNOWN
    footless: float = 0
    cloudy: float = UNKNOWN
    solid_mg: float = UNKNOWN


class ContentsExamples(NamedTuple):
    patches: Tensor
    facts: Tensor
    """One row of `Facts` per example."""
    maps: Tensor
    """Per patch: the share of solid and of liquid, or UNKNOWN."""


def from_photograph(backbone: Backbone, photo: Photograph, rng: Generator) -> ContentsExamples:
    """The photograph itself comes first, then variations on it."""
    pixels, box = augment.close_up(photo.pixels, photo.box)
    seen = [views.contents_views(pixels, box)]
    if photo.clear:
        seen += [varied_views(pixels, box, rng) for _ in range(6)]
        seen += [varied_views(augment.cloud(pixels, box, rng), box, rng) for _ in range(2)]
        facts = [Facts(clear=1, dry=0, solid_mg=0)] * 7 + [Facts(clear=0, cloudy=1)] * 2
    else:
        seen += [varied_views(pixels, box, rng) for _ in range(4)]
        cloudy = {"cloudy": 1, "particles": 0}.get(photo.label, UNKNOWN)
        facts = [Facts(clear=0, cloudy=cloudy)] * 5
    if rng.random() < 0.3:
        seen.append(varied_views(pixels, augment.cut_short(box, rng), rng))
        facts.append(Facts(footless=1))
    maps = torch.full((len(seen), PATCHES, 2), UNKNOWN)
    return ContentsExamples(contents_patches(backbone, seen), torch.tensor(facts), maps)


def from_blends(
    backbone: Backbone, photo: Photograph, group: Sequence[Photograph], rng: Generator
) -> ContentsExamples:
    """Last traces, which tables hold few of: a clear vial with a little of one that has solid.

    Blends of two clear vials stay clear, so that a ghostly stir bar gives nothing away.
    """
    pixels, box = augment.close_up(photo.pixels, photo.box)
    seen, facts = [], []
    for clear in (True, False, True, False):
        others = [other for other in group if other.clear == clear]
        other = others[rng.integers(len(others))]
        blended = augment.blend(pixels, box, other.pixels, other.box, rng.uniform(0.25, 0.55))
        seen.append(varied_views(blended, box, rng))
        facts.append(Facts(clear=clear))
    maps = torch.full((len(seen), PATCHES, 2), UNKNOWN)
    return ContentsExamples(contents_patches(backbone, seen), torch.tensor(facts), maps)


def varied_views(pixels: Pixels, box: Box, rng: Generator) -> list[Pixels]:
    if rng.random() < 0.35:
        pixels = augment.dye(pixels, box, rng)
    pixels = augment.degrade(augment.relight(pixels, rng), box[2] - box[0], rng)
    seen = views.contents_views(pixels, augment.misplace(box, rng))
    return [view[:, ::-1] for view in seen] if rng.random() < 0.5 else seen


def from_renderings(
    backbone: Backbone, draw: Draw, seeds: Sequence[int], rng: Generator
) -> ContentsExamples:
    seen, facts, maps = [], [], []
    for seed in seeds:
        rendered, contents = draw(seed, rng)
        footless = rng.random() < 0.05
        box = augment.misplace(
            augment.cut_short(rendered.box, rng) if footless else rendered.box, rng
        )
        seen.append(views.contents_views(rendered.pixels, box))
        facts.append(Facts(footless=1) if footless else _facts(rendered, contents))
        maps.append(_maps(rendered, box))
    return ContentsExamples(
        contents_patches(backbone, seen), torch.tensor(facts), torch.stack(maps)
    )


def any_vial(seed: int, rng: Generator) -> tuple[Rendered, Contents]:
    return (_on_bench if rng.random() < 0.28 else _anywhere)(seed, rng)


def pale_solution(seed: int, rng: Generator) -> tuple[Rendered, Contents]:
    """A shallow, faintly coloured solution is the clear vial that most resembles a haze."""
    colour = any_hue(rng, (0.3, 1.0), (0.7, 1.0))
    red, green, blue = (1 - rng.uniform(0.05, 0.8) * (1 - np.array(colour))).tolist()
    contents = Contents(
        liquid_ml=log_uniform(rng, 0.9, 20),
        solid_mg=log_uniform(rng, 0.5, 100) if rng.random() < 0.3 else 0.0,
        suspended=rng.uniform(0.05, 0.6),
        solid_colour=colour,
        liquid_colour=(red, green, blue),
        layout_seed=seed,
    )
    scene = bench_scene(seed) if rng.random() < 0.6 else wide_scene(seed, rng)
    return _if_visible(scene, contents, seed, least_area=0.006)


def _on_bench(seed: int, rng: Generator) -> tuple[Rendered, Contents]:
    """The simulator's rig, where the last traces decide a run and so get most examples."""
    contents = replace(random_contents(seed), stirring=False)
    if contents.solid_mg and contents.liquid_ml > _TOO_LITTLE_ML and rng.random() < 0.5:
        contents = replace(contents, solid_mg=math.exp(rng.uniform(math.log(0.3), math.log(8))))
    if rng.random() < 0.4:
        contents = replace(contents, liquid_colour=WHITE, solid_colour=WHITE)
    return _if_visible(bench_scene(seed), contents, seed, least_area=0.001)


def _anywhere(seed: int, rng: Generator) -> tuple[Rendered, Contents]:
    return _if_visible(wide_scene(seed, rng), random_contents(seed), seed, least_area=0.006)


def _if_visible(
    scene: Scene, contents: Contents, seed: int, least_area: float
) -> tuple[Rendered, Contents]:
    """Solid that leaves no mark on the picture is taken out: it would only teach guessing."""
    clear = replace(contents, solid_mg=0.0)
    without = render(scene, clear, seed)
    if not contents.solid_mg:
        return without, clear
    rendered = render(scene, contents, seed)
    marked = np.count_nonzero(cv2.absdiff(rendered.pixels, without.pixels).max(-1) > 10)
    visible = marked > least_area * (rendered.box[2] - rendered.box[0]) ** 2
    return (rendered, contents) if visible else (without, clear)


def _facts(rendered: Rendered, contents: Contents) -> Facts:
    dry = contents.liquid_ml < _TOO_LITTLE_ML
    if not contents.solid_mg:
        return Facts(clear=1, dry=dry, solid_mg=0)
    veiled = rendered.solid_mask[rendered.liquid_mask > 0.5] > 0.15
    cloudy = not dry and bool(veiled.sum() > 0.8 * veiled.size)
    return Facts(clear=0, dry=dry, cloudy=cloudy, solid_mg=contents.solid_mg)


def _maps(rendered: Rendered, box: Region) -> Tensor:
    masks = (np.dstack([rendered.solid_mask, rendered.liquid_mask]) * 255).astype(np.uint8)
    seen = [views.cut(masks, region, size) for region, size in views.foot_and_body(box)]
    pooled = [
        view.reshape(view.shape[0] // PATCH, PATCH, -1, PATCH, 2).mean((1, 3)).reshape(-1, 2)
        for view in seen
    ]
    return torch.from_numpy(np.concatenate(pooled) / 255).float()
