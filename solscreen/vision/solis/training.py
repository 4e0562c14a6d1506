"""`train --backend solis`: fits both stages, and scores them on the groups that it held out."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from solscreen.errors import BadInput, SolscreenError
from solscreen.validation import validated
from solscreen.vision.datasets import require_both_classes
from solscreen.vision.default import backend as default
from solscreen.vision.examples import Example, data_record
from solscreen.vision.folds import group_folds
from solscreen.vision.solis.classifier_training import Learner
from solscreen.vision.solis.detector import Design, Detector
from solscreen.vision.solis.detector_training import fit_detector
from solscreen.vision.solis.model import Cascade, write_cascade
from solscreen.vision.solis.outside_weights import read_detector
from solscreen.vision.solis.samples import Sample, read_samples
from solscreen.vision.solis.scores import classifier_scores, vials_found
from solscreen.vision.solis.settings import Settings
from solscreen.vision.solis.splits import split_for_stopping

_MOST_LEFT_OUT = 0.25
_ENOUGH_FOUND = 0.95
_SHOWN = 5


def train(examples: Sequence[Example], out: Path, *, seed: int, options: Mapping[str, str]) -> None:
    settings = validated(Settings, options, lambda key: key and f"--option {key}")
    require_both_classes(examples)
    torch.manual_seed(seed)
    if settings.detector_weights:
        detector = read_detector(settings.detector_weights, settings.detector_class)
    else:
        detector = Detector(Design(), pretrained=True)
    default.load()  # The model will need it. If it cannot be had, say so before the work.
    samples = _usable_samples(examples)
    used = [sample.example for sample in samples]
    split = split_for_stopping(used, seed)
    folds = group_folds(used, settings.folds, seed) if settings.folds else []
    fold_splits = [split_for_stopping(used, seed, fold) for fold in folds]
    held = [samples[index] for index in split.validation]

    if settings.steps:
        _say(f"Training the detector for {settings.steps} steps.")
        fit_detector(detector, [samples[index] for index in split.training], settings.steps, seed)
    found = _check_detector(detector, held)

    _say(f"Training {settings.network} ({settings.strategy}).")
    learner = Learner(samples, settings, seed)
    classifier, losses = learner.fit(split)
    logits = learner.logits(classifier, split.validation)
    card: dict[str, Any] = {
        "data": data_record(used),
        "detector_steps": settings.steps,
        "detector_weights": settings.detector_weights and settings.detector_weights.name,
        "validation": {
            "groups": sorted({sample.example.group for sample in held}),
            **classifier_scores(logits, [sample.clear for sample in held]),
            "vials_found": found,
            "cross_entropy_by_epoch": [round(loss, 4) for loss in losses],
        },
    }
    if folds:
        tested: list[torch.Tensor] = []
        for fold, fold_split in zip(folds, fold_splits, strict=True):
            _say(f"Cross-validation: fold {len(tested) + 1} of {len(folds)}.")
            tested.append(learner.logits(learner.fit(fold_split)[0], fold))
        clear = [samples[index].clear for fold in folds for index in fold]
        scores = classifier_scores(torch.cat(tested), clear)
        card["cross_validation"] = {"folds": len(folds), **scores}
        _say(f"Cross-validation: {scores['right']} of {len(clear)} right.")
    write_cascade(out, Cascade(detector, classifier), card)


def _usable_samples(examples: Sequence[Example]) -> list[Sample]:
    samples, left_out = read_samples(examples)
    if left_out:
        summary = f"{len(left_out)} of the {len(examples)} photographs have no box, given or found"
        listing = "".join(f"\n  {line}" for line in left_out[:_SHOWN])
        if len(left_out) > _MOST_LEFT_OUT * len(examples):
            raise BadInput(f"{summary}. Add the columns x0, y0, x1 and y1. For example:{listing}")
        _say(f"Warning: {summary}, and are left out. For example:{listing}")
    require_both_classes([sample.example for sample in samples])
    return samples


def _check_detector(detector: Detector, held: Sequence[Sample]) -> int:
    found = vials_found(detector, held)
    result = f"The detector found the vial in {found} of {len(held)} validation photographs."
    advice = "Raise --option detector_steps, or check the boxes and any detector_class."
    if not found:
        raise SolscreenError(f"{result} {advice}")
    _say(result if found >= _ENOUGH_FOUND * len(held) else f"Warning: {result} {advice}")
    return found


def _say(text: str) -> None:
    print(text, file=sys.stderr)
