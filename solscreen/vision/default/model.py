"""A model folder: the fitted heads as safetensors, and a card in JSON."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save

from solscreen.errors import BadInput
from solscreen.files import write_atomically
from solscreen.vision.backend import ModelInfo
from solscreen.vision.default.heads import Heads

BACKEND = "default"
SHIPPED = Path(__file__).parent / "shipped"
_WEIGHTS, _CARD = "heads.safetensors", "card.json"


def read_model(folder: Path) -> tuple[Heads, ModelInfo]:
    heads = Heads()
    try:
        card = json.loads((folder / _CARD).read_bytes())
        if card["backend"] != BACKEND:
            raise BadInput(f"{folder} is a model for the {card['backend']} backend, not {BACKEND}.")
        weights = (folder / _WEIGHTS).read_bytes()
        heads.load_state_dict(load(weights))
    except OSError as error:
        raise BadInput(
            f"{folder} is not a model folder: it must hold {_CARD} and {_WEIGHTS}."
        ) from error
    except (ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise BadInput(
            f"The model in {folder} is damaged, or from another version of solscreen. Fit it again."
        ) from error
    return heads.eval().requires_grad_(False), ModelInfo(BACKEND, _version(weights), card)


def write_model(folder: Path, heads: Heads, card: Mapping[str, Any]) -> None:
    try:
        write_atomically(folder / _WEIGHTS, save(heads.state_dict()))
        text = json.dumps({**card, "backend": BACKEND}, indent=2, ensure_ascii=False)
        write_atomically(folder / _CARD, f"{text}\n".encode())
    except OSError as error:
        raise BadInput(f"Cannot write a model to {folder}: {error.strerror}.") from error


def unsaved(heads: Heads) -> ModelInfo:
    return ModelInfo(BACKEND, _version(save(heads.state_dict())), {})


def _version(weights: bytes) -> str:
    return hashlib.sha256(weights).hexdigest()[:16]
