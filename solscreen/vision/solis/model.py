"""Both stages in one model folder."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.torch import load, save
from torch import nn

from solscreen.vision.backend import ModelInfo
from solscreen.vision.model_folder import opened_model, write_model
from solscreen.vision.solis.classifier import Classifier
from solscreen.vision.solis.detector import Design, Detector
from solscreen.vision.solis.settings import Settings

NAME = "solis"


class Cascade(nn.Module):
    def __init__(self, detector: Detector, classifier: Classifier) -> None:
        super().__init__()
        self.detector = detector
        self.classifier = classifier


def write_cascade(folder: Path, cascade: Cascade, card: Mapping[str, Any]) -> None:
    weights = {name: tensor.cpu().contiguous() for name, tensor in cascade.state_dict().items()}
    settings = cascade.classifier.settings
    shape = {
        "classifier": {
            "network": settings.network,
            "strategy": settings.strategy,
            "crops": settings.crops,
            "size": settings.input_size,
            "learning_rate": settings.rate,
        },
        "detector": asdict(cascade.detector.design),
    }
    write_model(folder, NAME, save(weights), {**shape, **card})


def read_cascade(folder: Path) -> tuple[Cascade, ModelInfo]:
    with opened_model(folder, NAME) as (weights, info):
        cascade = Cascade(
            Detector(Design(**info.card["detector"])),
            Classifier(Settings.model_validate(info.card["classifier"])),
        )
        cascade.load_state_dict(load(weights))
    return cascade, info
