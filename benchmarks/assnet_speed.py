"""The cost of judging one pair, as a share of one full-frame colour non-local means call.

python benchmarks/assnet_speed.py ../shared/data/flasks.csv
"""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import cv2
import typer

from solscreen.vision.assnet.backend import load
from solscreen.vision.datasets import read_examples
from solscreen.vision.images import decode


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main(flasks: Path) -> None:
    cv2.setNumThreads(1)
    backend = load()
    pairs = [
        (decode(example.image.read_bytes()), decode(example.checked.read_bytes()))
        for example in read_examples(flasks)
        if example.checked
    ]
    ours = [cpu_seconds(backend.judge_pair, *pair) for pair in pairs]
    full = median(cpu_seconds(cv2.fastNlMeansDenoisingColored, white) for white, _ in pairs[:3])
    height, width = pairs[0][0].shape[:2]
    print(f"Non-local means on one {width} × {height} frame: {full:.2f} s")
    for name, seconds in (("median", median(ours)), ("slowest", max(ours))):
        print(f"A pair, {name} of {len(ours)}: {seconds:.2f} s, {seconds / full:.3f} of that")


if __name__ == "__main__":
    typer.run(main)
