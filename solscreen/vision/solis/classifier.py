"""The second stage: an ImageNet network with a new last layer of two outputs."""

import torch
from torch import Tensor, nn

from solscreen.vision.backend import Pixels
from solscreen.vision.solis.crops import judging_crop
from solscreen.vision.solis.networks import DEVICE, imagenet_network
from solscreen.vision.solis.settings import Settings

UNDISSOLVED, DISSOLVED = 0, 1


class Classifier(nn.Module):
    def __init__(self, settings: Settings, *, pretrained: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.body = imagenet_network(settings.network, pretrained=pretrained)
        self.head = nn.Linear(self.body.head_hidden_size, 2)
        self._mean, self._spread = (
            255 * torch.tensor(self.body.pretrained_cfg[key], device=DEVICE).view(3, 1, 1)
            for key in ("mean", "std")
        )
        self.to(DEVICE, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def forward(self, crops: Tensor) -> Tensor:
        return self.head(self.vectors(crops))

    def vectors(self, crops: Tensor) -> Tensor:
        return self.body(self._normalised(crops))

    def crop(self, vial: Pixels) -> Tensor:
        return judging_crop(vial, self.settings.crops, self.settings.input_size)

    @torch.inference_mode()
    def read(self, vial: Pixels) -> tuple[float, list[float]]:
        """The probability of dissolved, and the vector that gave it."""
        vector = self.vectors(self.crop(vial)[None])[0]
        return float(self.head(vector).softmax(0)[DISSOLVED]), vector.tolist()

    def activation(self, vial: Pixels) -> Tensor:
        """Log odds of solid at each place of the crop, on the network's last grid."""
        with torch.no_grad():
            grid = self.body.forward_features(self._normalised(self.crop(vial)[None]))
        logits = self.head(self.body.forward_head(grid.requires_grad_()))[0]
        (slope,) = torch.autograd.grad(logits[UNDISSOLVED] - logits[DISSOLVED], grid)
        shares = (slope * grid.detach())[0].sum(0)
        return (shares * shares.numel()).cpu()

    def _normalised(self, crops: Tensor) -> Tensor:
        levels = (crops.to(DEVICE) - self._mean) / self._spread
        return levels.contiguous(memory_format=torch.channels_last)
