"""Reads a Mask R-CNN that was trained elsewhere, without running any code in its file."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from solscreen.errors import BadInput
from solscreen.vision.solis.detector import SMALL, Design, Detector


def read_detector(file: Path, vial_class: int) -> Detector:
    state = _read_state(file)
    try:
        classes = len(state["roi_heads.box_predictor.cls_score.bias"])
        detector = Detector(Design(_architecture(state), classes, vial_class))
        detector.network.load_state_dict(state)
    except (KeyError, RuntimeError) as error:
        raise BadInput(
            f"detector_weights: {file} holds the weights neither of torchvision's "
            "maskrcnn_resnet50_fpn or maskrcnn_resnet50_fpn_v2, nor of a solis model."
        ) from error
    if vial_class >= classes:
        raise BadInput(f"detector_class: {file} has the classes 1 to {classes - 1}.")
    return detector


def _read_state(file: Path) -> dict[str, Tensor]:
    if not file.is_file():
        raise BadInput(f"detector_weights: {file} is not a file.")
    try:
        if file.suffix == ".safetensors":
            state: dict[str, Any] = load_file(file)
        else:
            state = torch.load(file, map_location="cpu", weights_only=True)
        # torchvision's training script saves the weights under "model", beside the optimiser.
        return {
            name.removeprefix("detector.network."): tensor
            for name, tensor in state.get("model", state).items()
            if not name.startswith("classifier.")
        }
    except Exception as error:  # A damaged pickle can raise anything.
        raise BadInput(
            f"detector_weights: {file} is not a safetensors file or a plain PyTorch state_dict. "
            "A whole pickled model is refused, since loading one runs code."
        ) from error


def _architecture(state: dict[str, Tensor]) -> str:
    if "backbone.body.layer1.0.conv3.weight" not in state:
        return SMALL
    return "resnet50_v2" if "rpn.head.conv.1.0.weight" in state else "resnet50"
