"""From a photograph and a box to the square that the classifier sees."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import v2

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.solis.settings import Cropping

_MARGIN = 0.12
"""As a share of the box's width. A box that ends a little high must not hide the sediment."""
_LONGEST = 640


def shrunk(pixels: Pixels, longest: int) -> Pixels:
    """With its longer side that long, in its own proportions."""
    height, width = pixels.shape[:2]
    scale = longest / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    way = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size, interpolation=way))


def cut_vial(pixels: Pixels, box: Box) -> Pixels:
    """The box and its margin, with the photograph's border repeated where that runs out."""
    x0, y0, x1, y1 = box
    margin = round(_MARGIN * (x1 - x0))
    rows = np.arange(y0 - margin, y1 + margin).clip(0, pixels.shape[0] - 1)
    columns = np.arange(x0 - margin, x1 + margin).clip(0, pixels.shape[1] - 1)
    vial = pixels[np.ix_(rows, columns)]
    return shrunk(vial, _LONGEST) if max(vial.shape) > _LONGEST else vial


def judging_crop(vial: Pixels, cropping: Cropping, size: int) -> Tensor:
    """The paper's centre crop leaves out the foot of a tall vial, so `foot` squeezes it all in."""
    image = _channels_first(vial)
    if cropping == "paper":
        return v2.CenterCrop(size)(v2.Resize(size)(image))
    return v2.Resize((size, size))(image)


def training_crop(vial: Pixels, cropping: Cropping, size: int) -> Tensor:
    """Resized, cropped and flipped at random. The paper's may hold empty glass only."""
    image = _channels_first(vial)
    if cropping == "paper":
        return v2.RandomHorizontalFlip()(v2.RandomResizedCrop(size)(image))
    height, width = vial.shape[:2]
    most = torch.tensor([0.3 * height, 0.1 * width, 0.15 * width, 0.15 * width])
    top, bottom, left, right = (torch.rand(4) * most).int().tolist()
    part = image[:, top : max(top + 1, height - bottom), left : width - right]
    return v2.RandomHorizontalFlip()(v2.Resize((size, size))(part))


def _channels_first(pixels: Pixels) -> Tensor:
    return torch.from_numpy(pixels).permute(2, 0, 1)
