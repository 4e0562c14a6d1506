"""Rebuilds the SOLIS paper's table II on a table of vials, and scores the detector.

    python benchmarks/solis_tables.py ../shared/data/vials.csv --cache DIR [--full]

Each fold of each row is kept in the cache, so a run that was stopped carries on.
"""

import argparse
import hashlib
import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch

from solscreen.files import write_atomically
from solscreen.vision.boxes import overlap
from solscreen.vision.datasets import read_examples
from solscreen.vision.examples import Example, fingerprint
from solscreen.vision.folds import group_folds
from solscreen.vision.images import read_photo
from solscreen.vision.solis.backend import SURELY_CLEAR, SURELY_SOLID
from solscreen.vision.solis.classifier import DISSOLVED
from solscreen.vision.solis.classifier_training import Learner
from solscreen.vision.solis.crops import cut_vial
from solscreen.vision.solis.detector import Design, Detector
from solscreen.vision.solis.detector_training import fit_detector
from solscreen.vision.solis.samples import Sample, read_samples
from solscreen.vision.solis.scores import FOUND_IOU, classifier_scores
from solscreen.vision.solis.settings import Settings
from solscreen.vision.solis.splits import split_for_stopping

SEED = 1992
FOLDS = 5

PUBLISHED = {
    ("resnet18", "fine-tune"): "99.04%, 0.026 ± 0.249",
    ("resnet18", "extract"): "94.83%, 0.127 ± 0.435",
    ("inception_v3", "fine-tune"): "99.13%, 0.030 ± 0.399",
    ("inception_v3", "extract"): "93.34%, 0.176 ± 0.414",
    ("densenet121", "fine-tune"): "99.11%, 0.036 ± 0.565",
    ("densenet121", "extract"): "95.28%, 0.119 ± 0.418",
    ("vgg16", "fine-tune"): "98.46%, 0.069 ± 0.665",
    ("vgg16", "extract"): "96.75%, 0.087 ± 0.385",
}
CUT_SIZE = {"resnet18": 112, "inception_v3": 107, "densenet121": 96, "vgg16": 64}
CUT_EPOCHS = {"resnet18": 10, "inception_v3": 5, "densenet121": 5, "vgg16": 2}
"""For fine-tuning only. Training a last layer is cheap enough to run until it stops early."""
CUT_DETECTOR_STEPS = 200


def folds_of(examples: Sequence[Example]) -> list[list[int]]:
    """The same as those of `solscreen evaluate --folds 5 --seed 1992`."""
    return group_folds(examples, FOLDS, SEED)


def run(data: Path, cache: Path, full: bool) -> str:
    """`data` is the table, or a folder that holds vials.csv."""
    examples = read_examples(data / "vials.csv" if data.is_dir() else data)
    samples, _ = read_samples([_boxed(example) for example in examples])
    folds = folds_of(examples)
    listing = [(fingerprint(e.image), e.label, e.box) for e in examples]
    cache /= "solis-" + hashlib.sha256(repr((listing, folds)).encode()).hexdigest()[:8]

    steps = Settings().steps if full else CUT_DETECTOR_STEPS
    boxes: dict[int, list[Any]] = {}
    for number, fold in enumerate(folds, start=1):
        done = _kept(cache / f"detector-{steps}-{number}", partial(_detect, samples, fold, steps))
        boxes.update(zip(fold, done["boxes"], strict=True))

    # As in the paper, every crop comes from a detector that has not seen the photograph.
    found = [index for index in range(len(samples)) if len(boxes[index]) == 1]
    cut = [replace(samples[i], vial=cut_vial(samples[i].scene, boxes[i][0])) for i in found]
    cut_folds = [[found.index(index) for index in fold if index in found] for fold in folds]
    results = {
        settings: _cross_validated(cut, cut_folds, settings, cache / f"crops-{steps}")
        for settings in _rows(full)
    }
    by_rig = _rig_table(samples, cut, next(iter(results.values()))[0])
    return "\n\n".join(
        [
            f"### SOLIS detector, {steps} steps, {len(folds)} folds by group",
            _detector_table(samples, boxes),
            f"### SOLIS classifiers, {len(folds)} folds by group, {len(samples)} photographs",
            _classifier_table(len(samples), cut, results),
            "### Fine-tuned ResNet18 on each rig, with the unsure band",
            by_rig,
        ]
    )


def _rows(full: bool) -> list[Settings]:
    rows = []
    for network, strategy in PUBLISHED:
        options: dict[str, Any] = {"network": network, "strategy": strategy}
        if not full:
            options["size"] = CUT_SIZE[network]
            if strategy == "fine-tune":
                options["epochs"] = CUT_EPOCHS[network]
        rows.append(Settings(**options))
    with_papers_crops = rows if full else rows[:2]
    return rows + [row.model_copy(update={"crops": "paper"}) for row in with_papers_crops]


def _boxed(example: Example) -> Example:
    """In this table, a photograph without a box was cut to the vial by its authors."""
    photo = read_photo(example.image.read_bytes())
    return replace(example, box=example.box or (0, 0, photo.width, photo.height))


def _kept(stem: Path, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    file = stem.with_suffix(".json")
    if not file.exists():
        print(f"SOLIS: {stem.name}", file=sys.stderr)
        start = time.process_time()
        done = work() | {"cpu_s": round(time.process_time() - start)}
        write_atomically(file, json.dumps(done).encode())
    return json.loads(file.read_bytes())


def _detect(samples: list[Sample], fold: list[int], steps: int) -> dict[str, Any]:
    torch.manual_seed(SEED)
    detector = Detector(Design(), pretrained=True)
    fit_detector(detector, [s for index, s in enumerate(samples) if index not in fold], steps, SEED)
    return {"boxes": [[vial.box for vial in detector.find(samples[i].scene)] for i in fold]}


def _cross_validated(
    samples: list[Sample], folds: list[list[int]], settings: Settings, cache: Path
) -> tuple[torch.Tensor, list[int]]:
    """Each sample's logits from the fold that held it out, and how many epochs each fold ran."""
    learner = Learner(samples, settings, SEED)

    def test(fold: list[int]) -> dict[str, Any]:
        split = split_for_stopping([sample.example for sample in samples], SEED, fold)
        classifier, losses = learner.fit(split)
        return {"logits": learner.logits(classifier, fold).tolist(), "losses": losses}

    name = "-".join(map(str, settings.model_dump(exclude_none=True).values()))
    logits, epochs = torch.empty(len(samples), 2), []
    for number, fold in enumerate(folds, start=1):
        done = _kept(cache / f"{name}-{number}", partial(test, fold))
        logits[fold] = torch.tensor(done["logits"])
        epochs.append(len(done["losses"]))
    return logits, epochs


def _detector_table(samples: list[Sample], boxes: dict[int, list[Any]]) -> str:
    rows = []
    for rig in _rigs(samples):
        ious = [
            overlap(boxes[index][0], sample.box) if len(boxes[index]) == 1 else 0.0
            for index, sample in enumerate(samples)
            if rig in (sample.example.rig, "all")
        ]
        found = _share(sum(iou >= FOUND_IOU for iou in ious), len(ious))
        rows.append([rig, found, f"{median(ious):.2f}", f"{min(ious):.2f}"])
    return _markdown(["Rig", f"One box, at IoU ≥ {FOUND_IOU}", "Median IoU", "Least"], rows)


def _classifier_table(
    total: int, cut: list[Sample], results: dict[Settings, tuple[torch.Tensor, list[int]]]
) -> str:
    rows = []
    for settings, (logits, epochs) in results.items():
        scores = classifier_scores(logits, [sample.clear for sample in cut])
        rows.append(
            [
                f"{settings.network}, {settings.strategy}",
                settings.crops,
                str(settings.input_size),
                "–".join(map(str, sorted({min(epochs), max(epochs)}))),
                f"{scores['right'] / total:.1%}",
                _share(scores["falsely_dissolved"], scores["with_solid"]),
                f"{scores['cross_entropy']:.3f} ± {scores['cross_entropy_sd']:.3f}",
                PUBLISHED[settings.network, settings.strategy],
            ]
        )
    heads = ["Network", "Crops", "Input", "Epochs", "Accuracy", "Falsely dissolved"]
    return _markdown([*heads, "Cross-entropy", "Published, on other data"], rows)


def _rig_table(samples: list[Sample], cut: list[Sample], logits: torch.Tensor) -> str:
    chances = list(zip(cut, logits.softmax(1)[:, DISSOLVED].tolist(), strict=True))
    rows = []
    for rig in _rigs(samples):
        own = [sample for sample in samples if rig in (sample.example.rig, "all")]
        calls = [
            (sample.clear, p >= SURELY_CLEAR)
            for sample, p in chances
            if rig in (sample.example.rig, "all") and not SURELY_SOLID < p < SURELY_CLEAR
        ]
        clear = sum(sample.clear for sample in own)
        rows.append(
            [
                rig,
                _share(sum(truth == call for truth, call in calls), len(own)),
                _share(len(own) - len(calls), len(own)),
                _share(calls.count((False, True)), len(own) - clear),
                _share(calls.count((True, False)), clear),
            ]
        )
    return _markdown(["Rig", "Right", "Undecided", "Falsely dissolved", "Clear missed"], rows)


def _rigs(samples: list[Sample]) -> list[str]:
    return [*sorted({sample.example.rig for sample in samples} - {""}), "all"]


def _share(part: float, whole: float) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def _markdown(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--full", action="store_true", help="the paper's sizes and epochs")
    print(run(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
