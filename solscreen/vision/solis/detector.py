"""The first stage: a Mask R-CNN that finds the vial."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.ops import MultiScaleRoIAlign

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.boxes import area, stands_beside
from solscreen.vision.solis.crops import shrunk
from solscreen.vision.solis.networks import DEVICE, imagenet_network, training_precision

SMALL = "resnet18"
GREY = 114
"""Fills the detector's square where the photograph does not."""

_OUTSIDE: dict[str, Callable[..., Any]] = {
    "resnet50": detection.maskrcnn_resnet50_fpn,
    "resnet50_v2": detection.maskrcnn_resnet50_fpn_v2,
}
_SURE = 0.8


@dataclass(frozen=True)
class Design:
    architecture: str = SMALL
    classes: int = 2
    vial_class: int = 1

    @property
    def side(self) -> int:
        """Of the square that the network sees."""
        return 320 if self.architecture == SMALL else 800


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float
    mask: NDArray[np.float32]
    """Covers the whole photograph, at the detector's resolution."""


class Detector(nn.Module):
    def __init__(self, design: Design, *, pretrained: bool = False) -> None:
        super().__init__()
        self.design = design
        shared = {"min_size": design.side, "max_size": design.side, "box_nms_thresh": 0.3}
        if design.architecture == SMALL:
            self.network = _small_mask_rcnn(pretrained, shared)
        else:
            self.network = _OUTSIDE[design.architecture](
                weights_backbone=None, num_classes=design.classes, **shared
            )
        self.to(DEVICE).eval()

    @torch.inference_mode()
    def find(self, pixels: Pixels) -> list[Detection]:
        """The vials in the foreground, surest first."""
        side = self.design.side
        small = shrunk(pixels, side)
        height, width = small.shape[:2]
        square = cv2.copyMakeBorder(
            small, 0, side - height, 0, side - width, cv2.BORDER_CONSTANT, value=(GREY,) * 3
        )
        found = self.network([as_tensor(np.asarray(square))])[0]
        limits = np.array(pixels.shape[1::-1] * 2)
        scale = limits / (width, height, width, height)
        vials: list[Detection] = []
        wanted = (found["labels"] == self.design.vial_class) & (found["scores"] >= _SURE)
        for box, score, mask in zip(
            *(found[key][wanted].cpu().numpy() for key in ("boxes", "scores", "masks")), strict=True
        ):
            x0, y0, x1, y1 = (box * scale).round().clip(0, limits).astype(int).tolist()
            seen = Detection((x0, y0, x1, y1), float(score), mask[0, :height, :width])
            if area(seen.box) and all(stands_beside(seen.box, vial.box) for vial in vials):
                vials.append(seen)
        return vials


def as_tensor(pixels: Pixels) -> Tensor:
    return torch.from_numpy(pixels).to(DEVICE).permute(2, 0, 1) / 255


class _Pyramid(BackboneWithFPN):  # type: ignore[misc]
    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """Hands on float32, since anchors take their precision from the features."""
        with training_precision() if self.training else nullcontext():
            levels = super().forward(images.contiguous(memory_format=torch.channels_last))
        return {name: level.float() for name, level in levels.items()}


def _small_mask_rcnn(pretrained: bool, shared: dict[str, Any]) -> Any:
    """One class of large upright objects needs few channels, anchors and proposals."""
    width, hidden, levels = 64, 256, ["0", "1", "2"]
    resnet = imagenet_network("resnet18", pretrained=pretrained)
    for early in (resnet.conv1, resnet.bn1, resnet.layer1):
        early.requires_grad_(False)
    layers = dict(zip(("layer2", "layer3", "layer4"), levels, strict=True))
    return detection.MaskRCNN(
        _Pyramid(resnet, layers, [128, 256, 512], width),
        rpn_anchor_generator=AnchorGenerator(
            ((24, 34), (48, 68), (96, 136), (185, 240)), ((1.3, 2.1),) * 4
        ),
        rpn_pre_nms_top_n_train=150,
        rpn_post_nms_top_n_train=100,
        rpn_pre_nms_top_n_test=100,
        rpn_post_nms_top_n_test=50,
        rpn_fg_iou_thresh=0.6,
        box_roi_pool=MultiScaleRoIAlign(levels, 7, 2),
        box_head=TwoMLPHead(width * 7 * 7, hidden),
        box_predictor=FastRCNNPredictor(hidden, 2),
        box_batch_size_per_image=48,
        box_score_thresh=_SURE,
        mask_roi_pool=MultiScaleRoIAlign(levels, 14, 1),
        mask_head=MaskRCNNHeads(width, (32, 32), 1),
        mask_predictor=MaskRCNNPredictor(32, 16, 2),
        **shared,
    )
