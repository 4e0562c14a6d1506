"""The default backend on rendered photographs, with scene seeds that it was not fitted on.

python benchmarks/vision_rendered.py [--model DIR] [--scenes N]
"""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import typer

from solscreen.rendering.chance import any_hue, log_uniform
from solscreen.rendering.contents import WHITE, Contents
from solscreen.rendering.render import render
from solscreen.rendering.sampling import random_contents
from solscreen.rendering.scene import bench_scene, random_scene
from solscreen.titration.verdict import State
from solscreen.vision.default.backend import load

MASSES_MG = (0, 0, 0, 0, 0.25, 0.5, 1.5, 10, 70, 1000)


def bench_frames(seed):
    """One vial on the simulator's rig, at random fill levels. Every third one is tinted."""
    rng = np.random.default_rng(seed)
    colour = any_hue(rng, (0.4, 1.0), (0.7, 1.0)) if seed % 3 == 0 else WHITE
    tint = tuple(1 - 0.6 * (1 - part) for part in colour)
    grain_um = rng.uniform(110, 200)
    for mass_mg in MASSES_MG:
        layout = int(rng.integers(2**31))
        fill, suspended = log_uniform(rng, 1, 20), rng.uniform(0.05, 0.5)
        contents = Contents(fill, mass_mg, grain_um, suspended, colour, tint, layout_seed=layout)
        yield f"{mass_mg} mg", render(bench_scene(seed), contents, layout).pixels
    yield "empty", render(bench_scene(seed), Contents(0, 0, layout_seed=seed), seed).pixels


def any_rig_frame(seed):
    contents = random_contents(seed)
    kind = "clear" if contents.liquid_ml > 0.4 else "empty"
    if contents.solid_mg:
        kind = "under 20 mg" if contents.solid_mg < 20 else "20 mg or more"
    return kind, render(random_scene(seed), contents, seed).pixels


def report(title, verdicts):
    print(f"\n{title}\n")
    print("| Contents |", *(f"{state} |" for state in State), "`solid`: median (10% to 90%) |")
    print("|---" * 6 + "|")
    for kind, judged in verdicts.items():
        counts = Counter(verdict.state for verdict in judged)
        low, middle, high = np.percentile([v.solid for v in judged if v.box], (10, 50, 90))
        cells = (f"{counts[state]} |" for state in State)
        print(f"| {kind} |", *cells, f"{middle:.2f} ({low:.2f} to {high:.2f}) |")


def main(model: Path | None = None, scenes: int = 30):
    backend = load(model)
    verdicts = defaultdict(list)
    for seed in range(scenes):
        for number, (kind, pixels) in enumerate(bench_frames(seed)):
            verdicts[kind].append(backend.judge(pixels, follow=number > 0))
    report("The simulator's rig", verdicts)

    verdicts = defaultdict(list)
    for seed in range(4 * scenes):
        kind, pixels = any_rig_frame(seed)
        verdicts[kind].append(backend.judge(pixels))
    report("Random rigs", dict(sorted(verdicts.items())))


if __name__ == "__main__":
    typer.run(main)
