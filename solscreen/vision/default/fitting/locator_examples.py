"""Patches on and off vessels, from which the locator learns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from solscreen.rendering.render import render, render_background
from solscreen.rendering.sampling import random_contents
from solscreen.rendering.scene import bench_scene
from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.boxes import Region
from solscreen.vision.default import views
from solscreen.vision.default.backbone import PATCH, Backbone
from solscreen.vision.default.fitting import augment
from solscreen.vision.default.fitting.photographs import Photograph
from solscreen.vision.default.fitting.scenes import wide_scene
from solscreen.vision.default.heads import LOCATOR_BLOCKS
from solscreen.vision.default.locator import CLOSE_PATCHES, wide_patches

_KEPT_PER_VIEW = 200


class LocatorExamples(NamedTuple):
    patches: Tensor
    targets: Tensor
    """The share of each patch that a body covers, and that the middle of a body covers."""


def from_photograph(backbone: Backbone, photo: Photograph, rng: Generator) -> LocatorExamples:
    pixels, box = photo.pixels, photo.box
    if rng.random() < 0.3:
        pixels = augment.dye(pixels, box, rng)
    if rng.random() < 0.7:
        pixels = augment.degrade(augment.relight(pixels, rng), box[2] - box[0], rng)
    return _wide_and_close(backbone, pixels, box, rng)


def from_rendering(backbone: Backbone, seed: int, rng: Generator) -> LocatorExamples:
    scene = bench_scene(seed) if rng.random() < 0.08 else wide_scene(seed, rng)
    if rng.random() < 0.12:
        pixels = render_background(scene, seed) if rng.random() < 0.6 else _texture(rng)
        return _examples(backbone, pixels, [], views.whole(pixels), CLOSE_PATCHES, rng)
    rendered = render(scene, random_contents(seed), seed)
    return _wide_and_close(backbone, rendered.pixels, rendered.box, rng)


def _wide_and_close(
    backbone: Backbone, pixels: Pixels, box: Box, rng: Generator
) -> LocatorExamples:
    """The views that the locator takes: of the whole scene, and of what it saw there."""
    boxes = [box]
    if rng.random() < 0.25:
        pixels, boxes = augment.repeat_vial(pixels, box, rng)
    margin = 0 if rng.random() < 0.2 else rng.uniform(0.05, 0.6)
    x0, y0, x1, y1 = np.add(box, rng.normal(0, 0.2 * margin * (box[2] - box[0]), 4))
    close = views.around((x0, y0, x1, y1), pixels, margin)
    parts = [_examples(backbone, pixels, boxes, close, CLOSE_PATCHES, rng)]
    if (box[2] - box[0]) < 0.6 * pixels.shape[1] and rng.random() < 0.6:
        patches = round(wide_patches(pixels) * rng.uniform(0.4, 1))
        parts.append(_examples(backbone, pixels, boxes, views.whole(pixels), patches, rng))
    return LocatorExamples(*(torch.cat(field) for field in zip(*parts, strict=True)))


def _examples(
    backbone: Backbone,
    pixels: Pixels,
    boxes: Sequence[Box],
    region: Region,
    patches: int,
    rng: Generator,
) -> LocatorExamples:
    view = views.overview(pixels, region, patches)
    xs = np.linspace(region[0], region[2], view.shape[1] // PATCH + 1)
    ys = np.linspace(region[1], region[3], view.shape[0] // PATCH + 1)
    targets = np.zeros((len(ys) - 1, len(xs) - 1, 2), np.float32)
    for x0, y0, x1, y1 in boxes:
        quarter = (x1 - x0) / 4
        across = np.stack([_cover(xs, x0, x1), _cover(xs, x0 + quarter, x1 - quarter)], -1)
        targets += _cover(ys, y0, y1)[:, None, None] * across
    if rng.random() < 0.5:
        view, targets = view[:, ::-1], targets[:, ::-1]
    targets = targets.reshape(-1, 2).clip(0, 1)
    kept = np.argsort(rng.random(len(targets)) - 0.5 * (targets[:, 0] > 0))[:_KEPT_PER_VIEW]
    features = backbone.patches([view], LOCATOR_BLOCKS).flatten(0, 2)
    return LocatorExamples(features[kept].bfloat16(), torch.from_numpy(targets[kept]))


def _cover(edges: NDArray[np.float64], start: float, end: float) -> NDArray[np.float64]:
    return np.diff(edges.clip(start, end)) / np.diff(edges)


def _texture(rng: Generator) -> Pixels:
    """Anything from a blank wall through blotches to noise."""
    shape = (*np.exp(rng.uniform(0.5, 5.5, 2)).astype(int), rng.choice([1, 3]))
    cells = rng.uniform(20, 235, 3) + rng.normal(0, np.exp(rng.uniform(0, 4.5)), shape)
    small = cells.clip(0, 255).astype(np.uint8)
    return views.cut(small, views.whole(small), (int(rng.integers(120, 400)), 240))
