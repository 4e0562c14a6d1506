"""The backbone in ONNX Runtime with 8-bit integers: for judging on a processor."""

import math
import os
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor
from torch.nn.functional import interpolate

from solscreen.vision.backend import Pixels
from solscreen.vision.default.backbone import PATCH, WIDTH, weights_file
from solscreen.vision.default.int8_graph import Floats, int8_graph

# ONNX Runtime reports to Microsoft unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()  # Older Windows builds do not read the variable.


class Int8Backbone:
    """Rounding the weights takes a moment, so nothing is cached on disk."""

    def __init__(self, blocks: Collection[int]) -> None:
        """`blocks` are all that `tokens` will be asked for."""
        weights = load_file(weights_file())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            int8_graph(weights, blocks), options, providers=["CPUExecutionProvider"]
        )
        self._learnt_positions = torch.tensor(weights["pos_embed"][0])
        self._positions = cache(self._resample_positions)

    def tokens(self, images: Sequence[Pixels], blocks: Sequence[int]) -> Tensor:
        # One at a time: a batch would share its rounding, and so sway each image's features.
        return torch.from_numpy(np.stack([self._of_one(image, blocks) for image in images]))

    def _of_one(self, image: Pixels, blocks: Sequence[int]) -> Floats:
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        patches = image.reshape(rows, PATCH, columns, PATCH, 3).swapaxes(1, 2)
        inputs = {
            "patches": patches.reshape(1, rows * columns, -1).astype(np.float32),
            "positions": self._positions(rows, columns),
        }
        taps = self._session.run([f"block {number}" for number in blocks], inputs)
        return np.concatenate(taps, -1)[0]

    def _resample_positions(self, rows: int, columns: int) -> Floats:
        """As timm does it; importing timm would double the time that loading takes."""
        of_class, of_patches = self._learnt_positions[:1], self._learnt_positions[1:]
        side = math.isqrt(len(of_patches))
        square = of_patches.T.reshape(1, WIDTH, side, side)
        grid = interpolate(square, (rows, columns), mode="bicubic", antialias=True)
        return torch.cat([of_class, grid.reshape(WIDTH, -1).T])[None].numpy()
