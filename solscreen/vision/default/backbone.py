"""The frozen network that turns pixels into one feature vector per patch."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import httpx
import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from timm.layers.pos_embed import resample_abs_pos_embed
from torch import Tensor

from solscreen.errors import SolscreenError
from solscreen.vision.backend import Pixels

NAME = "vit_small_patch14_dinov2.lvd142m"
PATCH = 14
WIDTH = 384
_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
_SPREAD = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


class Backbone:
    def __init__(self, *, bfloat16: bool = False) -> None:
        self._bfloat16 = bfloat16
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        with torch.device("meta"):
            self._network: Any = timm.create_model(NAME, dynamic_img_size=True)
        self._network.load_state_dict(load_file(_weights_file()), assign=True)
        self._network.to(self._device).eval().requires_grad_(False)
        self._positions = cache(self._resample_positions)

    def patches(self, images: Sequence[Pixels], blocks: Sequence[int]) -> Tensor:
        """The outputs of `blocks` (from 1) side by side: image × row × column × feature.

        The images share one size, a multiple of PATCH each way.
        """
        network = self._network
        batch = (torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255 - _MEAN) / _SPREAD
        taps = []
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
            grid = network.patch_embed(batch.to(self._device))
            count, rows, columns, _ = grid.shape
            tokens = torch.cat([network.cls_token.expand(count, -1, -1), grid.flatten(1, 2)], 1)
            tokens = tokens + self._positions(rows, columns)
            for number, block in enumerate(network.blocks[: max(blocks)], start=1):
                tokens = block(tokens)
                if number in blocks:
                    taps.append(network.norm(tokens[:, 1:]))
        return torch.cat(taps, -1).unflatten(1, (rows, columns)).float().cpu()

    def _resample_positions(self, rows: int, columns: int) -> Tensor:
        return resample_abs_pos_embed(self._network.pos_embed, [rows, columns])


def _weights_file() -> str:
    repository, name = f"timm/{NAME}", "model.safetensors"
    cached = try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return cached
    print(f"Downloading the vision backbone {repository} (88 MB, once).", file=sys.stderr)
    try:
        return hf_hub_download(repository, name)
    except (OSError, httpx.HTTPError) as error:
        raise SolscreenError(
            f"The vision backbone {repository} could not be downloaded from huggingface.co. "
            "Connect to the internet for this first use, or copy the Hugging Face cache folder "
            "from a computer that has it and point HF_HOME at the copy."
        ) from error
