"""The default backend's time per frame beside HeinSight 4's, on the same pixels, turn by turn.

python benchmarks/vision_peer.py ../shared/data [--every N] [--threads N] [--held-out DIR]

HeinSight needs Ultralytics (AGPL). The first run installs both from PyPI into an environment of
their own, which borrows this one's PyTorch. They are run with their network use turned off.
"""

import os
import pickle
import subprocess
import sysconfig
import time
import venv
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Annotated

import cv2
import torch
import typer
from platformdirs import user_cache_path

from solscreen.rendering.contents import Contents
from solscreen.rendering.render import render
from solscreen.rendering.scene import bench_scene
from solscreen.titration.verdict import State
from solscreen.vision.datasets import read_examples
from solscreen.vision.default.backend import load
from solscreen.vision.images import decode
from solscreen.vision.tally import tally

ENVIRONMENT = user_cache_path("solscreen-peer", appauthor=False)
RECORDED_RIG = "crops"


def peer_python(environment):
    paths = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    python, installed = Path(paths["scripts"], "python"), environment / "installed"
    if not installed.exists():
        venv.create(environment, with_pip=True)
        Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        install = [python, "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
        subprocess.run([*install, "pandas", "psutil"], check=True)
        # Their other needs are here already, but for a second OpenCV and a cloud client.
        peer = "heinsight==0.4.7", "ultralytics==8.4.190"
        subprocess.run([*install, "--no-deps", *peer], check=True)
        installed.touch()
    return python


@contextmanager
def heinsight(environment, threads):
    """Yields a function from pixels to seconds finding, seconds judging, and the phases seen."""
    command = [peer_python(environment), Path(__file__).with_name("vision_peer_process.py")]
    settings = {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_VERBOSE": "false",
        "YOLO_CONFIG_DIR": str(environment),
        "OMP_NUM_THREADS": str(threads),
    }
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | settings) as process:

        def look(pixels):
            pickle.dump((pixels, threads), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)

        yield look
        pickle.dump(None, process.stdin)


def state_of(phases):
    """HeinSight names phases and gives no verdict. This reading of them is ours."""
    if {"Solid", "Hetero"} & set(phases):
        return State.UNDISSOLVED
    return State.DISSOLVED if "Homo" in phases else State.UNSURE


def rendered_run():
    """A fixed camera on 50 mg that clears at 8 mL."""
    for step in range(20):
        volume_ml = 1 + step / 2
        contents = Contents(volume_ml, max(0, 50 * (1 - volume_ml / 8)), layout_seed=step)
        yield render(bench_scene(0), contents, step).pixels


def timed(backend, pixels, follow):
    time.sleep(0.02)  # The other side's threads spin for a moment after their work.
    start = time.perf_counter()
    verdict = backend.judge(pixels, follow=follow)
    seconds = time.perf_counter() - start
    time.sleep(0.02)
    return seconds, verdict


def report_times(times):
    print("\n| Frame | Photographs | solscreen, ms | HeinSight 4, ms | Times faster |")
    print("|---|---|---|---|---|")
    for kind, pairs in times.items():
        ours, theirs = (1000 * mean(seconds) for seconds in zip(*pairs, strict=True))
        print(f"| {kind} | {len(pairs)} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.1f} |")


def report_verdicts(outcomes):
    print("\n| Judged by | Rig | Falsely dissolved | Falsely undissolved | Undecided |")
    print("|---|---|---|---|---|")
    for (judge, rig), pairs in sorted(outcomes.items()):
        scores = tally(pairs)
        print(
            f"| {judge} | {rig} | {scores.falsely_dissolved} of {scores.solid} "
            f"| {scores.falsely_undissolved} of {scores.clear} | {scores.undecided} |"
        )
    print("\nHeinSight never saw these rigs.")


def main(
    data: Annotated[Path, typer.Argument(help="Holds vials.csv and recordings/.")],
    every: Annotated[int, typer.Option(min=1, help="Take every Nth photograph.")] = 6,
    threads: Annotated[int, typer.Option(min=1)] = os.cpu_count(),
    held_out: Annotated[
        Path | None, typer.Option(help="From vision_real.py --keep: models that lack a rig.")
    ] = None,
    environment: Annotated[Path, typer.Option(help="Where the peer is kept.")] = ENVIRONMENT,
):
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    examples = read_examples(data / "vials.csv")[::every]
    times, outcomes = defaultdict(list), defaultdict(list)

    @cache
    def ours(rig):
        backend = load(held_out / rig if held_out and rig else None)
        backend.judge(first)
        return backend

    def followed(backend, pixels):
        backend.locate(pixels, follow=True)
        return timed(backend, pixels, follow=True)[0]

    first = decode(examples[0].image.read_bytes())
    with heinsight(environment, threads) as theirs:
        for _ in range(3):
            theirs(first)
        for example in examples:
            backend, pixels = ours(example.rig), decode(example.image.read_bytes())
            finding, judging, phases = theirs(pixels)
            seconds, verdict = timed(backend, pixels, follow=False)
            times["Found afresh"].append((seconds, finding + judging))
            times["Box kept"].append((followed(backend, pixels), judging))
            for rig in (example.rig, "all"):
                clear = example.label == "dissolved"
                outcomes["HeinSight 4", rig].append((clear, state_of(phases)))
                if held_out:  # The shipped model was fitted on these photographs.
                    outcomes["solscreen", rig].append((clear, verdict.state))

        # Rich in close calls. Each was cut to its own size, so no box lasts from one to the next.
        for file in sorted(data.glob("recordings/*/*.jpg"))[:: max(1, every // 2)]:
            pixels = decode(file.read_bytes())
            pair = followed(ours(RECORDED_RIG), pixels), theirs(pixels)[1]
            times["Box kept, recorded titrations"].append(pair)

        ours(None).locate(next(rendered_run()), follow=True)
        for pixels in rendered_run():
            pair = timed(ours(None), pixels, follow=True)[0], theirs(pixels)[1]
            times["Followed through a rendered run"].append(pair)

    print(f"Means, with {threads} threads a side.")
    report_times(times)
    report_verdicts(outcomes)


if __name__ == "__main__":
    typer.run(main)
