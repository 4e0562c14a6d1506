"""The small fitted networks that read the backbone's patches."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, normalize

from solscreen.titration.verdict import solid_of
from solscreen.vision.backend import Pixels
from solscreen.vision.default.backbone import WIDTH, Backbone
from solscreen.vision.default.views import BODY_GRID, FOOT_GRID

LOCATOR_BLOCKS = (8, 12)
CONTENTS_BLOCKS = (2, 4, 8, 12)
"""Haze and grains show in the early blocks, and what things are in the late ones."""

FOOT_PATCHES = FOOT_GRID[0] * FOOT_GRID[1]
PATCHES = FOOT_PATCHES + BODY_GRID[0] * BODY_GRID[1]
KEPT_PER_BLOCK = 96
MEMBERS = 3
PROTOTYPES = 96
_PROJECTED = KEPT_PER_BLOCK * len(CONTENTS_BLOCKS)
_HIDDEN = 48
_POOLS = 6
_TRACE_MG = 0.5


class LocatorHead(nn.Module):
    prototypes: Tensor
    """The mean patch of some of the vessels that it was fitted on, each of length 1."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(WIDTH * len(LOCATOR_BLOCKS), 64), nn.GELU(), nn.Linear(64, 2)
        )
        self.register_buffer("prototypes", torch.zeros(PROTOTYPES, WIDTH))

    def forward(self, patches: Tensor) -> Tensor:
        """Two logits per patch: it lies on a vessel's body, and on the middle half of its width."""
        return self.layers(patches)

    def likeness(self, vessel: Tensor) -> float:
        """Up to 1. The layers never saw a dog, and may take it for a vial; this does not."""
        return float((self.prototypes @ vessel).max())


def signature(patches: Tensor) -> Tensor:
    """What kind of thing these patches show, as one vector of length 1."""
    return normalize(patches[:, -WIDTH:].float().mean(0), dim=0)


def contents_patches(backbone: Backbone, views: Sequence[Sequence[Pixels]]) -> Tensor:
    """From each vial's foot and body views to vial × patch × feature."""
    grids = [backbone.patches(kind, CONTENTS_BLOCKS) for kind in zip(*views, strict=True)]
    return torch.cat([grid.flatten(1, 2) for grid in grids], 1)


class Projection(nn.Module):
    """Keeps the principal components of each block."""

    mean: Tensor
    axes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(CONTENTS_BLOCKS), WIDTH))
        self.register_buffer("axes", torch.zeros(len(CONTENTS_BLOCKS), WIDTH, KEPT_PER_BLOCK))

    def forward(self, patches: Tensor) -> Tensor:
        centred = patches.unflatten(-1, self.mean.shape) - self.mean
        return torch.einsum("...bw,bwk->...bk", centred, self.axes).flatten(-2)


class Reading(NamedTuple):
    clear: Tensor
    """Logit: no solid is in the vial."""
    dry: Tensor
    """Logit: too little liquid to judge."""
    footless: Tensor
    """Logit: the vial's foot is out of the view."""
    cloudy: Tensor
    """Logit: the solid is a haze, not grains or a bed."""
    amount: Tensor
    """The mass of solid, on the scale of `amount_of`."""
    maps: Tensor
    """Two logits per patch: solid and liquid."""
    pooled: Tensor
    """The features behind all of these."""


def amount_of(solid_mg: Tensor) -> Tensor:
    return torch.log1p(solid_mg / _TRACE_MG)


def solid_in_sight(amount: float) -> float:
    return solid_of(_TRACE_MG * math.expm1(max(0.0, amount)))


class ContentsHead(nn.Module):
    """Learns where in the vial to look, and pools what it finds there."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(_PROJECTED, _HIDDEN)
        self.place = nn.Parameter(torch.zeros(PATCHES, _HIDDEN))
        self.mix = nn.Linear(_HIDDEN, _HIDDEN)
        self.attend = nn.Linear(_HIDDEN, _POOLS)
        self.attend_place = nn.Parameter(torch.zeros(PATCHES, _POOLS))
        self.maps = nn.Linear(_HIDDEN, 2)
        self.clear = nn.Linear(_POOLS * _HIDDEN, 1)
        self.rest = nn.Sequential(nn.Linear(_POOLS * _HIDDEN, 64), nn.GELU(), nn.Linear(64, 4))

    def forward(self, patches: Tensor) -> Reading:
        hidden = gelu(self.embed(patches) + self.place)
        hidden = hidden + gelu(self.mix(hidden))
        weights = (self.attend(hidden) + 5 * self.attend_place).transpose(1, 2).softmax(-1)
        pooled = (weights @ hidden).flatten(1)
        dry, footless, cloudy, amount = self.rest(pooled).unbind(-1)
        clear = self.clear(dropout(pooled, 0.2, self.training))[:, 0]
        return Reading(clear, dry, footless, cloudy, 3 * amount, self.maps(hidden), pooled)


def floor_of(patches: Tensor) -> Tensor:
    """The mean of the two rows of patches that cross the vial's floor."""
    return patches[:, 4 * FOOT_GRID[0] : 6 * FOOT_GRID[0]].float().mean(1)


class Heads(nn.Module):
    """Everything that is fitted."""

    def __init__(self) -> None:
        super().__init__()
        self.locator = LocatorHead()
        self.projection = Projection()
        self.members = nn.ModuleList(ContentsHead() for _ in range(MEMBERS))
        self.floor = nn.Linear(_PROJECTED, 1)
        self.bench = nn.Linear(MEMBERS * _POOLS * _HIDDEN + _PROJECTED, 1)
        """What calibration adds to the logit of clear; nothing at first."""
        nn.init.zeros_(self.bench.weight)
        nn.init.zeros_(self.bench.bias)

    def read(self, projected: Tensor) -> Reading:
        readings = [member(projected) for member in self.members]
        mean = Reading(*(torch.stack(field).mean(0) for field in zip(*readings, strict=True)))
        floor = floor_of(projected)
        # A plain linear look at the floor carries over best to a new rig. It is blind to a few
        # grains, so its say is limited.
        clear = 0.8 * mean.clear + 0.4 * self.floor(floor)[:, 0].clamp(-3, 3)
        pooled = torch.cat([*(reading.pooled for reading in readings), floor], 1)
        return mean._replace(clear=clear + self.bench(pooled)[:, 0], pooled=pooled)
