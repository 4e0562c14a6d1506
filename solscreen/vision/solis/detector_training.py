"""Fits the Mask R-CNN to boxes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from solscreen.titration.verdict import Box
from solscreen.vision.progress import with_progress
from solscreen.vision.solis.detector import Detector, as_tensor
from solscreen.vision.solis.networks import DEVICE
from solscreen.vision.solis.samples import Sample
from solscreen.vision.solis.scenes import random_scene, silhouette

_SCENES_PER_STEP = 2
_BODY_RATE = 1e-4
_HEAD_RATE = 1e-3


def fit_detector(detector: Detector, samples: Sequence[Sample], steps: int, seed: int) -> None:
    chance = np.random.default_rng(seed)
    network, side = detector.network, detector.design.side
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.eval()  # Two scenes are too few for statistics.
    body = set(network.backbone.body.parameters())
    optimiser = torch.optim.Adam(
        [
            {"params": network.backbone.body.parameters(), "lr": _BODY_RATE},
            {"params": [p for p in network.parameters() if p not in body], "lr": _HEAD_RATE},
        ],
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 20, 1, 2 * (1 - step / steps))
    )
    for _ in with_progress(range(steps), "Training the detector"):
        scenes = [random_scene(samples, side, chance) for _ in range(_SCENES_PER_STEP)]
        losses = network(
            [as_tensor(scene) for scene, _ in scenes],
            [_target(boxes, side, detector.design.vial_class) for _, boxes in scenes],
        )
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        optimiser.step()
        schedule.step()
    optimiser.zero_grad()
    network.eval()


def _target(boxes: list[Box], side: int, vial_class: int) -> dict[str, Tensor]:
    masks = np.array([silhouette(box, side) for box in boxes], np.uint8).reshape(-1, side, side)
    return {
        "boxes": torch.tensor(boxes, dtype=torch.float32, device=DEVICE).reshape(-1, 4),
        "labels": torch.full((len(boxes),), vial_class, device=DEVICE),
        "masks": torch.from_numpy(masks).to(DEVICE),
    }
