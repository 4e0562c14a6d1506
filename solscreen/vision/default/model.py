"""Reads and writes the default backend's model folders."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import load, save

from solscreen.vision.backend import ModelInfo
from solscreen.vision.default.heads import Heads
from solscreen.vision.model_folder import opened_model, write_model

BACKEND = "default"
SHIPPED = Path(__file__).parent / "shipped"


def read_heads(folder: Path) -> tuple[Heads, ModelInfo]:
    heads = Heads()
    with opened_model(folder, BACKEND) as (weights, info):
        heads.load_state_dict(load(weights))
    return heads.eval().requires_grad_(False), info


def write_heads(folder: Path, heads: Heads, card: Mapping[str, Any]) -> None:
    write_model(folder, BACKEND, save(heads.state_dict()), card)
