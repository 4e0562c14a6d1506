"""Simulated samples of widely varied kinds, for comparing dosing policies."""

import colorsys
import math
import random

from solscreen.bench.simulator.vial import Sample
from solscreen.rendering.contents import WHITE

TUNING_SEEDS = {*range(200), *range(1000, 25_000)}
"""The rules were tuned or mended on these seeds alone. A seed also picks the rig."""

SLOW_S = 120
"""A sample is slow if it would take longer than this to dissolve in ample solvent."""


def draw_sample(seed: int) -> Sample:
    chance = random.Random(f"dosing {seed}")

    def log_uniform(least: float, most: float) -> float:
        return math.exp(chance.uniform(math.log(least), math.log(most)))

    clear_ml, mass_mg = log_uniform(1.5, 19), round(log_uniform(20, 600), 1)
    hue = colorsys.hsv_to_rgb(chance.random(), chance.uniform(0.2, 0.9), chance.uniform(0.5, 1))
    ample_s = log_uniform(SLOW_S, 900) if seed % 6 == 5 else log_uniform(8, SLOW_S)
    return Sample(
        mass_mg,
        mass_mg / clear_ml,
        grain_um=log_uniform(15, 500),
        rate_per_s=3 / ample_s,
        colour=hue if chance.random() < 0.4 else WHITE,
        translucency=chance.uniform(0, 0.8) if chance.random() < 0.5 else 0.0,
        surface_power=chance.uniform(2 / 3, 0.8),
        camera_noise=log_uniform(0.5, 3),
    )


def is_slow(sample: Sample) -> bool:
    return 3 / sample.rate_per_s > SLOW_S
