"""Reads and writes the default backend's model folders."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load, save
from torch import Tensor

from solscreen.vision.backend import ModelInfo
from solscreen.vision.default.heads import Heads
from solscreen.vision.model_folder import opened_model, write_model

BACKEND = "default"
SHIPPED = Path(__file__).parent / "shipped"


def read_heads(folder: Path) -> tuple[Heads, ModelInfo]:
    heads = Heads()
    with opened_model(folder, BACKEND) as (weights, info):
        heads.load_state_dict(_migrated(load(weights), heads))
    return heads.eval().requires_grad_(False), info


def write_heads(folder: Path, heads: Heads, card: Mapping[str, Any]) -> None:
    write_model(folder, BACKEND, save(heads.state_dict()), card)


def _migrated(weights: dict[str, Tensor], heads: Heads) -> dict[str, Tensor]:
    """Earlier folders lack parts that have no say at zero. Some also hold a locator."""
    if "levelled" in weights:
        return weights
    blank = {name: torch.zeros_like(tensor) for name, tensor in heads.state_dict().items()}
    if "locator.prototypes" in weights:
        weights = {name: weights.get(name, zeros) for name, zeros in blank.items()}
    overall = {name: zeros for name, zeros in blank.items() if name.startswith("overall.")}
    return weights | overall | {"levelled": torch.tensor(True)}
