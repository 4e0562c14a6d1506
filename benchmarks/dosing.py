"""Judges the dosing model on simulated samples that were not used in tuning.

python benchmarks/dosing.py [CASE]... [--samples N] [--processes 2] [--keep FOLDER]

The case `camera` is judged from rendered photographs by the default backend, and the others by
scripted eyes. `step-200` times one choice late in a long run.
"""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median
from typing import Annotated, Any

import typer
from dosing_bench import (
    BY_PIPETTE,
    Eye,
    Trial,
    blind_eye,
    drifting_eye,
    scripted_eye,
    titrate,
)
from dosing_laws import LAWS
from dosing_samples import SLOW_S, TUNING_SEEDS, ample_s, draw_sample, draw_vial, law_of
from pydantic import TypeAdapter

from solscreen.bench.simulator.vial import Sample, Vial
from solscreen.titration.decide import next_action
from solscreen.titration.history import History
from solscreen.titration.protocol import TitrationSettings

_TRIAL = TypeAdapter(tuple[int, Trial])
_SPEEDS = {"8 s to 2 min": (0, SLOW_S), "2 to 15 min": (SLOW_S, 900), "15 to 60 min": (900, 3600)}
_ENOUGH_FOR_5_PERCENT_MG = 100


@dataclass(frozen=True)
class Case:
    samples: int
    settings: dict[str, Any] = field(default_factory=dict)


CASES = {
    "scripted": Case(600),
    "camera": Case(100),
    "pipette": Case(300, BY_PIPETTE),
    "5-percent": Case(30, {"precision_percent": 5}),
    "30-minutes": Case(60, {"time_budget_min": 30}),
    "geometric": Case(25, {"policy": "geometric"}),
    "fixed": Case(25, {"policy": "fixed"}),
    "no-measure": Case(25),
}


@cache
def default_backend():
    from solscreen.vision.registry import load_backend

    return load_backend("default")


def camera() -> Eye:
    """As in a run, it is given its first and its latest look, and so keeps the vial's box."""
    from solscreen.vision.backend import Picture, References
    from solscreen.vision.images import decode

    earlier = []

    def eye(vial):
        pixels = decode(vial.photograph())
        verdict = default_backend().judge_against(pixels, References(earlier=earlier))
        if verdict.box:
            earlier[1:] = [Picture(pixels, verdict.box)]
        return verdict

    return eye


def trial(name: str, seed: int) -> tuple[int, Trial]:
    if name == "camera":
        eye = camera()
    elif name == "no-measure":
        eye = blind_eye(seed)
    else:
        eye = (drifting_eye if seed // len(LAWS) % 2 else scripted_eye)(seed)
    protocol = TitrationSettings(faintest_solid_mg=0.5, **CASES[name].settings)
    return seed, titrate(protocol, draw_vial(seed), eye)


def suits(name: str, seed: int) -> bool:
    is_easy = ample_s(seed) <= SLOW_S and draw_sample(seed).mass_mg >= _ENOUGH_FOR_5_PERCENT_MG
    return is_easy or name != "5-percent"


def report(name: str, trials: dict[int, Trial]) -> None:
    print(
        f"\n{name}\n\n| In ample solvent | Runs | Wrong | Two-sided | No result | High/low ", end=""
    )
    print("| Doses | Photographs | Minutes |\n|---|---|---|---|---|---|---|---|---|")
    for title, (least, most) in _SPEEDS.items():
        if group := [each for seed, each in trials.items() if least < ample_s(seed) <= most]:
            print(
                f"| {title} | {len(group)} | {sum(not t.holds for t in group)} "
                f"| {sum(math.isfinite(t.width) for t in group)} "
                f"| {sum(t.result is None for t in group)} "
                f"| {median(t.width for t in group):.3f} | {fmean(t.doses for t in group):.1f} "
                f"| {fmean(t.frames for t in group):.0f} "
                f"| {fmean(t.seconds for t in group) / 60:.0f} |"
            )
    print(f"\nDoses in all: {fmean(t.doses for t in trials.values()):.1f} a run.")
    print(f"Laws: {dict(Counter(map(law_of, trials)))}")
    if percent := CASES[name].settings.get("precision_percent"):
        met = sum(t.holds and t.width <= 1 + percent / 100 for t in trials.values())
        print(f"Within {percent}%: {met} of {len(trials)}.")
    for seed, each in trials.items():
        if not each.holds:
            print(
                f"Seed {seed} ({law_of(seed)}, {ample_s(seed):.0f} s) is off by {each.miss:+.1%}."
            )


def time_step_200() -> None:
    protocol, history = TitrationSettings(policy="geometric", step_percent=1.2), History()
    titrate(protocol, Vial(Sample(200, 200 / 1.012**205)), scripted_eye(0), history)
    del history.steps[200:]
    # Another mass, so that nothing is remembered.
    for title, mass_mg in (("With nothing remembered", 200.1), ("Asked again", 200.1)):
        start = time.process_time()
        next_action(protocol, mass_mg, history)
        looks = sum(len(step.sights) for step in history.steps)
        print(f"{title}: {time.process_time() - start:.3f} s, after {looks} looks.")


def main(
    cases: Annotated[list[str] | None, typer.Argument()] = None,
    samples: int | None = None,
    first_seed: int = 700_000,
    processes: int = 1,
    keep: Path | None = None,
) -> None:
    """With --keep, finished runs are written there and not run again."""
    if first_seed in TUNING_SEEDS:
        print("These seeds were used in tuning.")
    for name in cases or [*CASES, "step-200"]:
        if name == "step-200":
            time_step_200()
            continue
        suitable = filter(partial(suits, name), count(first_seed))
        seeds = list(islice(suitable, samples or CASES[name].samples))
        file = keep and keep / f"{name}.jsonl"
        lines = file.read_text().splitlines() if file and file.exists() else []
        done = dict(map(_TRIAL.validate_json, lines))
        to_do = [seed for seed in seeds if seed not in done]
        with get_context("spawn").Pool(processes) as pool:
            for seed, each in pool.imap(partial(trial, name), to_do):
                done[seed] = each
                if file:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    with file.open("ab") as kept:
                        kept.write(_TRIAL.dump_json((seed, each)) + b"\n")
        report(name, {seed: done[seed] for seed in seeds})


if __name__ == "__main__":
    typer.run(main)
