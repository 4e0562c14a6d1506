"""The default backend on real photographs that it was not fitted on.

python benchmarks/vision_real.py ../shared/data [--bfloat16] [--keep DIR]
"""

import math
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from vision_calibration import report_calibration

from solscreen.tables import read_table
from solscreen.titration.verdict import State
from solscreen.vision.boxes import overlap
from solscreen.vision.datasets import read_examples
from solscreen.vision.default.fitting.examples import in_parallel
from solscreen.vision.default.fitting.recipe import Fitting, Recipe, save
from solscreen.vision.images import decode
from solscreen.vision.tally import tally


def tinted(pixels, box):
    """The lower half of the vial, as if the solution were orange."""
    x0, y0, x1, y1 = box
    changed = pixels.copy()
    changed[(y0 + y1) // 2 : y1, x0:x1] = pixels[(y0 + y1) // 2 : y1, x0:x1] * (1, 0.7, 0.35)
    return changed


def shifted(pixels, box):
    step = (box[2] - box[0]) // 2
    return cv2.copyMakeBorder(pixels, 0, step, 2 * step, 0, cv2.BORDER_CONSTANT, value=(40, 40, 40))


CHANGES = {
    "mirrored": lambda pixels, _: pixels[:, ::-1],
    "shifted": shifted,
    "three times the size": lambda pixels, _: cv2.resize(pixels, None, fx=3, fy=3),
    "tinted liquid": tinted,
    "grey": lambda pixels, _: np.dstack([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)] * 3),
    "half as bright": lambda pixels, _: pixels // 2,
}
CHANGED_EVERY = 10


def indices_by(examples, field):
    indices = defaultdict(list)
    for index, example in enumerate(examples):
        indices[getattr(example, field)].append(index)
    return dict(sorted(indices.items()))


def report_verdicts(title, fitting, verdicts):
    print(f"\n{title}\n")
    print("| Rig | Falsely dissolved | Falsely undissolved | Unsure | Unusable | IoU ≥ 0.5 |")
    print("|---|---|---|---|---|---|")
    photos = fitting.photographs
    for rig, indices in (indices_by(fitting.examples, "rig") | {"all": list(verdicts)}).items():
        scores = tally((photos[n].clear, verdicts[n].state) for n in indices)
        unusable = sum(verdicts[n].state is State.UNUSABLE for n in indices)
        found = sum(overlap(verdicts[n].box or (0, 0, 0, 0), photos[n].box) >= 0.5 for n in indices)
        unsure = scores.undecided - unusable
        print(
            f"| {rig} | {scores.falsely_dissolved} of {scores.solid} "
            f"| {scores.falsely_undissolved} of {scores.clear} "
            f"| {unsure} ({unsure / len(indices):.0%}) | {unusable} | {found} of {len(indices)} |"
        )
    pairs = [(v.p_dissolved, photos[n].clear) for n, v in verdicts.items() if v.box]
    chance, clear = np.array(pairs).T
    print(f"\nBrier score {np.mean((chance - clear) ** 2):.3f}. Clear vials by p_dissolved:")
    edges = (0, 0.03, 0.1, 0.5, 0.85, 0.97, 1)
    totals, _ = np.histogram(chance, edges)
    clears, _ = np.histogram(chance[clear == 1], edges)
    for low, high, some, total in zip(edges, edges[1:], clears, totals, strict=False):
        print(f"  {low} to {high}: {some} of {total}")


def report_changes(fitting, backends, verdicts):
    print(f"\nEvery {CHANGED_EVERY}th photograph, changed\n")
    print("| Change | Same | To or from undecided | Reversed | Falsely dissolved |")
    print("|---|---|---|---|---|")
    indices = range(0, len(fitting.photographs), CHANGED_EVERY)
    for name, change in CHANGES.items():

        def judge(n, change=change):
            photo = fitting.photographs[n]
            return backends[fitting.examples[n].group].judge(change(photo.pixels, photo.box)).state

        states = dict(zip(indices, in_parallel(name, judge, indices), strict=True))
        pairs = [{state, verdicts[n].state} for n, state in states.items()]
        same = sum(len(pair) == 1 for pair in pairs)
        turned = pairs.count({State.DISSOLVED, State.UNDISSOLVED})
        false = tally((fitting.photographs[n].clear, states[n]) for n in indices).falsely_dissolved
        print(f"| {name} | {same} | {len(pairs) - same - turned} | {turned} | {false} |")


def report_recordings(data, backends):
    print("\nRecordings, each without its day (# undissolved, o dissolved, ? undecided)\n")
    print("| Recording | Frames | Last undissolved | First clear | Labelled | Agrees |")
    print("|---|---|---|---|---|---|")
    for row in read_table(data / "recordings.csv", required=["recording", "group"]):
        folder = data / "recordings" / row["recording"]
        marks, last_solid, first_clear = "", None, None
        for frame in read_table(folder / "recording.csv", required=["image", "volume_ml"]):
            pixels = decode((folder / frame["image"]).read_bytes())
            state = backends[row["group"]].judge(pixels, follow=True).state
            marks += {State.UNDISSOLVED: "#", State.DISSOLVED: "o"}.get(state, "?")
            if state is State.UNDISSOLVED:
                last_solid, first_clear = frame.number("volume_ml"), None
            elif state is State.DISSOLVED:
                first_clear = first_clear or frame.number("volume_ml")
        label = row.number("first_clear_ml") if row["first_clear_ml"] else math.inf
        agrees = (last_solid or 0) < label <= (first_clear or math.inf)
        print(
            f"| {row['recording']} | `{marks}` | {last_solid or '–'} | {first_clear or '–'} "
            f"| {row['first_clear_ml'] or 'never'} | {'yes' if agrees else 'no'} |"
        )


def report_others(data, backend):
    print("\nOther photographs, none of them fitted on\n")
    for row in read_table(data / "other.csv", required=["image", "shows"]):
        verdict = backend.judge(decode((data / row["image"]).read_bytes()))
        print(f"  {row['shows']}: {verdict.state} ({verdict.reason or verdict.detail})")


def hold_out(fitting, field, keep):
    backends, verdicts = {}, {}
    folds = indices_by(fitting.examples, field)
    for name, (backend, judged) in zip(folds, fitting.held_out(list(folds.values())), strict=True):
        backends[name] = backend
        verdicts |= judged
        if keep:
            save(backend, keep / name)
    report_verdicts(f"Leaving one {field} out", fitting, verdicts)
    return backends, verdicts


def main(
    data: Annotated[Path, typer.Argument(help="Holds vials.csv, recordings.csv and other.csv.")],
    bfloat16: bool = False,
    keep: Annotated[Path | None, typer.Option(help="Save each held-out model in here.")] = None,
):
    fitting = Fitting(read_examples(data / "vials.csv"), Recipe(bfloat16=bfloat16))
    by_group, verdicts = hold_out(fitting, "group", keep)
    report_recordings(data, by_group)
    report_others(data, fitting.backend())
    by_rig, _ = hold_out(fitting, "rig", keep)
    report_calibration(fitting, by_rig)
    report_changes(fitting, by_group, verdicts)


if __name__ == "__main__":
    typer.run(main)
