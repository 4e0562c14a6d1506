"""The paper's measures, and the error that matters most."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from solscreen.titration.verdict import State
from solscreen.vision.boxes import overlap
from solscreen.vision.progress import with_progress
from solscreen.vision.solis.classifier import DISSOLVED, UNDISSOLVED
from solscreen.vision.solis.detector import Detector
from solscreen.vision.solis.samples import Sample
from solscreen.vision.tally import tally

FOUND_IOU = 0.5
_STATES = {DISSOLVED: State.DISSOLVED, UNDISSOLVED: State.UNDISSOLVED}


def classifier_scores(logits: Tensor, clear: Sequence[bool]) -> dict[str, float]:
    """By the likelier class, with no unsure band, as the paper counts."""
    logits = logits.cpu()
    truth = torch.tensor([DISSOLVED if each else UNDISSOLVED for each in clear])
    called = [_STATES[each] for each in logits.argmax(1).tolist()]
    counts = tally(zip(clear, called, strict=True))
    losses = cross_entropy(logits, truth, reduction="none")
    return {
        "photographs": len(clear),
        "right": counts.right,
        "with_solid": counts.solid,
        "falsely_dissolved": counts.falsely_dissolved,
        "cross_entropy": round(float(losses.mean()), 4),
        "cross_entropy_sd": round(float(losses.std(correction=0)), 4),
    }


def vials_found(detector: Detector, samples: Sequence[Sample]) -> int:
    """How many photographs gave one box only, and that on the vial."""
    found = 0
    for sample in with_progress(samples, "Checking the detector"):
        vials = detector.find(sample.scene)
        found += len(vials) == 1 and overlap(vials[0].box, sample.box) >= FOUND_IOU
    return found
