"""ImageNet networks, and where and how precisely they run."""

from typing import Any

import httpx
import timm
import torch

from solscreen.errors import SolscreenError
from solscreen.vision.solis.settings import Network

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def imagenet_network(name: Network, *, pretrained: bool) -> Any:
    """Without its last layer. A trained model holds its own weights, and downloads nothing."""
    try:
        return timm.create_model(f"{name}.tv_in1k", pretrained=pretrained, num_classes=0)
    except (OSError, httpx.HTTPError) as error:
        raise SolscreenError(
            f"Training starts from timm/{name}.tv_in1k, which could not be downloaded from "
            "huggingface.co. Connect to the internet, or point HF_HOME at a cache that has it."
        ) from error


def training_precision() -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is several times slower than float32."""
    if DEVICE.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=native)
