"""Passes all training images through the backbone, once, so that many fits can share them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from numpy.random import Generator
from rich.console import Console
from rich.progress import track
from torch import Tensor

from solscreen.vision.default.backbone import Backbone
from solscreen.vision.default.fitting import contents_examples, locator_examples
from solscreen.vision.default.fitting.contents_examples import (
    ContentsExamples,
    Draw,
    any_vial,
    pale_solution,
)
from solscreen.vision.default.fitting.locator_examples import LocatorExamples
from solscreen.vision.default.fitting.photographs import Photograph
from solscreen.vision.default.heads import KEPT_PER_BLOCK, Projection

FIRST_SCENE = 100_000
"""Rendered scenes with lower seeds are left for tests and benchmarks."""
_BATCH = 8

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Examples:
    projection: Projection
    rendered_locator: list[LocatorExamples]
    rendered_contents: list[ContentsExamples]
    real_locator: list[LocatorExamples]
    real_contents: list[ContentsExamples]
    real_blends: list[list[ContentsExamples]]
    """The real ones have one entry per photograph."""


def gather(
    backbone: Backbone, photographs: Sequence[Photograph], renderings: int, seed: int
) -> Examples:
    def each(
        title: str, items: Sequence[Item], work: Callable[[Item, Generator], Result]
    ) -> list[Result]:
        streams = (np.random.default_rng([seed, *title.encode(), n]) for n in range(len(items)))
        return in_parallel(title, lambda job: work(*job), list(zip(items, streams, strict=True)))

    def projected(examples: ContentsExamples) -> ContentsExamples:
        return examples._replace(patches=projection(examples.patches).bfloat16())

    def rendered(title: str, draw: Draw, batches: Sequence[range]) -> list[ContentsExamples]:
        def work(seeds: range, rng: Generator) -> ContentsExamples:
            return projected(contents_examples.from_renderings(backbone, draw, seeds, rng))

        return each(title, batches, work)

    def blends(photo: Photograph, rng: Generator) -> list[ContentsExamples]:
        group = [other for other in photographs if other.group == photo.group]
        if not photo.clear or all(other.clear for other in group):
            return []
        return [projected(contents_examples.from_blends(backbone, photo, group, rng))]

    scenes = range(FIRST_SCENE, FIRST_SCENE + renderings)
    batches = [scenes[start : start + _BATCH] for start in range(0, renderings, _BATCH)]
    split = len(batches) * 4 // 5
    sample = each(
        "Principal components",
        batches[:30],
        lambda seeds, rng: (
            contents_examples.from_renderings(backbone, any_vial, seeds, rng).patches
        ),
    )
    projection = _principal_components(torch.cat(sample).flatten(0, 1))
    return Examples(
        projection,
        rendered_locator=each(
            "Rendered scenes",
            scenes[: renderings // 10],
            lambda scene, rng: locator_examples.from_rendering(backbone, scene, rng),
        ),
        rendered_contents=rendered("Rendered vials", any_vial, batches[:split])
        + rendered("Pale solutions", pale_solution, batches[split:]),
        real_locator=each(
            "Real scenes",
            photographs,
            lambda photo, rng: locator_examples.from_photograph(backbone, photo, rng),
        ),
        real_contents=each(
            "Real vials",
            photographs,
            lambda photo, rng: projected(contents_examples.from_photograph(backbone, photo, rng)),
        ),
        real_blends=each("Last traces", photographs, blends),
    )


def in_parallel(title: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """One core per item, which is faster than sharing out each product."""
    with one_core() as cores:
        pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
        try:
            results = pool.map(work, items)
            return list(track(results, title, total=len(items), console=Console(stderr=True)))
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def one_core() -> Iterator[int]:
    """Sums come out the same on any number of cores. Yields how many there were."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield cores
    finally:
        torch.set_num_threads(cores)


@one_core()
def _principal_components(patches: Tensor) -> Projection:
    projection = Projection()
    for block, features in enumerate(patches.unflatten(1, projection.mean.shape).unbind(1)):
        variances, axes = torch.linalg.eigh(torch.cov(features.T.double()))
        variances, axes = variances[-KEPT_PER_BLOCK:], axes[:, -KEPT_PER_BLOCK:]
        projection.mean[block] = features.mean(0)
        # Whitened halfway, so that faint directions count but their noise does not rule.
        projection.axes[block] = axes / variances**0.25 / variances.sqrt().mean().sqrt()
    return projection
