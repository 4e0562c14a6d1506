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
from solscreen.rendering.rigs import another_vial, random_scene
from solscreen.rendering.sampling import random_contents
from solscreen.rendering.scene import bench_scene
from solscreen.titration.verdict import DRY_LEVEL, State
from solscreen.vision.backend import Picture, References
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
    others = {
        "crust": Contents(fill / 2, 0, crust_mg=log_uniform(rng, 5, 60), layout_seed=seed),
        "two layers": Contents(4, 0, upper_ml=fill / 2 + 2, liquid_colour=tint, layout_seed=seed),
        "glassy bed": Contents(fill, 300, 300, 0.001, colour, tint, translucency=0.9),
        "dry powder": Contents(0, log_uniform(rng, 5, 4000), suspended=0, layout_seed=seed),
    }
    for kind, contents in others.items():
        yield kind, render(bench_scene(seed), contents, seed).pixels
    yield "empty", render(bench_scene(seed), Contents(0, 0, layout_seed=seed), seed).pixels


def kind_of(contents, vial):
    if contents.liquid_ml < 0.02 * vial.capacity_ml:
        return "dry powder" if contents.solid_mg else "empty"
    if contents.solid_mg:
        return "1 mg/mL or more" if contents.solid_mg >= contents.liquid_ml else "under 1 mg/mL"
    return "crust" if contents.crust_mg else "two layers" if contents.upper_ml else "clear"


def report(title, verdicts):
    print(f"\n{title}\n")
    print("| Contents |", *(f"{state} |" for state in State), end=" ")
    print("Level: dry, unknown, wet | `solid`: median (10% to 90%) |")
    print("|---" * 7 + "|")
    for kind, judged in verdicts.items():
        counts = Counter(verdict.state for verdict in judged)
        wet = Counter(None if v.level is None else v.level >= DRY_LEVEL for v in judged)
        low, middle, high = np.percentile([v.solid for v in judged if v.box], (10, 50, 90))
        cells = (f"{counts[state]} |" for state in State)
        levels = f"{wet[False]}, {wet[None]}, {wet[True]} |"
        print(f"| {kind} |", *cells, levels, f"{middle:.2f} ({low:.2f} to {high:.2f}) |")


def main(model: Path | None = None, scenes: int = 30):
    backend = load(model)
    verdicts = defaultdict(list)
    for seed in range(scenes):
        earlier = []
        for kind, pixels in bench_frames(seed):
            verdicts[kind].append(backend.judge_against(pixels, References(earlier=earlier)))
            earlier = [Picture(pixels, verdicts[kind][-1].box)]
    report("The simulator's rig, with no reference", verdicts)

    verdicts = defaultdict(list)
    for seed in range(6 * scenes):
        scene = random_scene(seed)
        contents = random_contents(seed, scene.vial)
        blank = render(another_vial(scene, seed), Contents(scene.vial.capacity_ml / 3, 0), seed + 1)
        references = References([Picture(blank.pixels)])
        verdict = backend.judge_against(render(scene, contents, seed).pixels, references)
        verdicts[kind_of(contents, scene.vial)].append(verdict)
    report("Random rigs, with a blank", dict(sorted(verdicts.items())))


if __name__ == "__main__":
    typer.run(main)
