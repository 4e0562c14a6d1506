"""The frozen network that turns pixels into one feature vector per patch."""

import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import httpx
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.constants import HF_HUB_CACHE
from torch import Tensor

from solscreen.errors import SolscreenError
from solscreen.vision.backend import Pixels

NAME = "vit_small_patch14_dinov2.lvd142m"
PATCH = 14
WIDTH = 384
MEAN = (0.485, 0.456, 0.406)
SPREAD = (0.229, 0.224, 0.225)
"""Of red, green and blue, from 0 to 1, in the pictures that it learnt from."""

_REPOSITORY, _FILE = f"timm/{NAME}", "model.safetensors"
_SHA256 = "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081"


class Backbone(Protocol):
    def patches(self, images: Sequence[Pixels], blocks: Sequence[int]) -> Tensor:
        """The outputs of `blocks` (from 1) side by side: image × row × column × feature.

        The images share one size, a multiple of PATCH each way.
        """


def weights_file() -> Path:
    """Downloaded once, and checked each time: other weights would judge wrongly in silence."""
    cached = try_to_load_from_cache(_REPOSITORY, _FILE)
    file = Path(cached if isinstance(cached, str) else _download())
    try:
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise SolscreenError(
            f"Cannot read the vision backbone {file}: {error.strerror}."
        ) from error
    if digest != _SHA256:
        raise SolscreenError(
            f"The vision backbone is damaged. Delete the folder {file.parents[2]}, then let it "
            "download again or copy it from another computer."
        )
    return file


def _download() -> str:
    print(f"Downloading the vision backbone {_REPOSITORY} (88 MB, once).", file=sys.stderr)
    try:
        return hf_hub_download(_REPOSITORY, _FILE)
    except (OSError, httpx.HTTPError) as error:
        raise SolscreenError(
            f"The vision backbone {_REPOSITORY} could not be downloaded from huggingface.co into "
            f"{HF_HUB_CACHE}. Connect to the internet for this first use, or copy the "
            "Hugging Face cache folder from a computer that has it and point HF_HOME at the copy."
        ) from error
