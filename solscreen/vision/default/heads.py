"""The small fitted networks that read the backbone's patches."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, normalize, pad

from solscreen.titration.verdict import solid_of
from solscreen.vision.backend import Pixels
from solscreen.vision.default.backbone import WIDTH, Backbone
from solscreen.vision.default.views import BODY_GRID, FOOT_GRID

CONTENTS_BLOCKS = (2, 4, 8, 12)
"""Haze and grains show in the early blocks, and what things are in the late ones."""

FOOT_PATCHES = FOOT_GRID[0] * FOOT_GRID[1]
PATCHES = FOOT_PATCHES + BODY_GRID[0] * BODY_GRID[1]
KEPT_PER_BLOCK = 96
MEMBERS = 3
KNOWN_RIGS = 96
_PROJECTED = KEPT_PER_BLOCK * len(CONTENTS_BLOCKS)
_SUMMARIES = 2 * WIDTH * (len(CONTENTS_BLOCKS) - 1)
_HIDDEN = 48
_POOLS = 6
_POOLED = _POOLS * _HIDDEN
_TRACE_MG = 0.5
_RARE = 4.0
"""Taken from the logits of a crust and of layers, so that weights of zero see neither."""


class Features(NamedTuple):
    """One row for each framing of a vial."""

    patches: Tensor
    summaries: Tensor
    """The class tokens of the foot and of the body."""

    @classmethod
    def joined(cls, parts: Iterable["Features"]) -> "Features":
        return cls(*map(torch.cat, zip(*parts, strict=True)))


def contents_features(backbone: Backbone, views: Sequence[Sequence[Pixels]]) -> Features:
    """From each vial's foot and body views."""
    tokens = [backbone.tokens(kind, CONTENTS_BLOCKS) for kind in zip(*views, strict=True)]
    patches = torch.cat([each[:, 1:] for each in tokens], 1)
    return Features(patches, torch.cat([each[:, 0, WIDTH:] for each in tokens], 1))


class Projection(nn.Module):
    """Keeps the principal components of each block's patches."""

    mean: Tensor
    axes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(CONTENTS_BLOCKS), WIDTH))
        self.register_buffer("axes", torch.zeros(len(CONTENTS_BLOCKS), WIDTH, KEPT_PER_BLOCK))

    def forward(self, features: Features) -> Features:
        centred = features.patches.unflatten(-1, self.mean.shape) - self.mean
        kept = torch.einsum("...bw,bwk->...bk", centred, self.axes)
        return features._replace(patches=kept.flatten(-2))


class Reading(NamedTuple):
    """One row for each framing of a vial."""

    clear: Tensor
    """Logit: no solid is in the liquid."""
    dry: Tensor
    """Logit: too little liquid to judge."""
    footless: Tensor
    """Logit: the vial's foot is out of the view."""
    cloudy: Tensor
    """Logit: the solid is a haze, not grains or a bed."""
    amount: Tensor
    """The mass of solid, on the scale of `amount_of`."""
    crust: Tensor
    """Logit: solid sticks to the wall above the liquid."""
    layers: Tensor
    """Logit: there are two liquids."""
    fill: Tensor
    """The liquid's height as a share of the box's."""
    maps: Tensor
    """Two logits per patch: solid and liquid."""
    pooled: Tensor
    """The features behind all of these."""
    hidden: Tensor
    """The features of each patch, which references are compared by."""
    attention: Tensor
    """How much each patch counts in each pool."""


def amount_of(solid_mg: Tensor) -> Tensor:
    return torch.log1p(solid_mg / _TRACE_MG)


def solid_in_sight(amount: float) -> float:
    return solid_of(_TRACE_MG * math.expm1(max(0.0, amount)))


class Comparison(nn.Module):
    """Sees only how a vial differs from references, so what they share with it drops out."""

    def __init__(self) -> None:
        super().__init__()
        self.along = nn.Linear(_POOLED, 3, bias=False)
        self.apart = nn.Linear(_POOLED, 32, bias=False)
        self.join = nn.Sequential(nn.Linear(10, 32), nn.GELU(), nn.Linear(32, 1))

    def forward(self, from_blank: Tensor, from_solid: Tensor, given: Tensor) -> Tensor:
        """The logit of clear. `given` is 1 or 0 for the blank and for the solid."""
        differences = dropout(torch.stack([from_blank, from_solid], 1), 0.1, self.training)
        distances = (self.apart(differences).float().square().mean(-1, keepdim=True) + 0.01).log()
        terms = torch.cat([self.along(differences), distances, torch.ones_like(distances)], -1)
        terms = (terms * given[..., None]).flatten(1)
        return 2 * self.join(terms)[:, 0] + terms[:, 0] + terms[:, 5]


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
        self.clear = nn.Linear(_POOLED, 1)
        self.rest = nn.Sequential(nn.Linear(_POOLED, 64), nn.GELU(), nn.Linear(64, 4))
        self.wall = nn.Sequential(nn.Linear(_POOLED, 64), nn.GELU(), nn.Linear(64, 3))
        self.comparison = Comparison()

    def forward(self, patches: Tensor) -> Reading:
        hidden = gelu(self.embed(patches) + self.place.to(patches.dtype))
        hidden = hidden + gelu(self.mix(hidden))
        attention = (self.attend(hidden) + 5 * self.attend_place).transpose(1, 2).softmax(-1)
        pooled = (attention @ hidden).flatten(1)
        dry, footless, cloudy, amount = self.rest(pooled).unbind(-1)
        crust, layers, fill = self.wall(pooled).unbind(-1)
        clear = self.clear(dropout(pooled, 0.2, self.training))[:, 0]
        found = dry, footless, cloudy, 3 * amount, crust - _RARE, layers - _RARE, fill
        return Reading(clear, *found, self.maps(hidden), pooled, hidden, attention)

    def compare(self, look: Reading, blank: Tensor, solid: Tensor, given: Tensor) -> Tensor:
        """Looks at the same places in the `hidden` of each reference as in the vial."""
        differences = [look.pooled - (look.attention @ each).flatten(1) for each in (blank, solid)]
        return self.comparison(*differences, given)


class WallHead(nn.Module):
    """Goes down the vessel row by row. A layer is a second surface, and a crust is above one."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(_PROJECTED, 32)
        self.rows = nn.Conv1d(64, 32, 3, padding=1)
        self.order = nn.Conv1d(96, 32, 3, padding=1)
        self.out = nn.Conv1d(32, 2, 1)

    def forward(self, patches: Tensor) -> Tensor:
        """The logits of a crust and of two layers."""
        grid = gelu(self.embed(patches[:, FOOT_PATCHES:])).unflatten(1, BODY_GRID[::-1])
        rows = torch.cat([grid[:, :, 1:-1].mean(2), grid.amax(2)], -1).transpose(1, 2)
        rows = gelu(self.rows(rows))
        above = pad(rows.cummax(-1).values, (1, -1))
        below = pad(rows.flip(-1).cummax(-1).values, (1, -1)).flip(-1)
        found = self.out(gelu(self.order(torch.cat([above, rows, below], 1))))
        return found.float().logsumexp(-1) - 2 * _RARE


def floor_of(patches: Tensor) -> Tensor:
    """The mean of the two rows of patches that cross the vial's floor."""
    return patches[:, 4 * FOOT_GRID[0] : 6 * FOOT_GRID[0]].float().mean(1)


def rig_signature(patches: Tensor) -> Tensor:
    """The vessel's upper half and what shows through it, as a vector of length 1."""
    return normalize(patches[:, FOOT_PATCHES : (FOOT_PATCHES + PATCHES) // 2].float().mean(1))


class Seen(NamedTuple):
    """All that the heads make of one vial."""

    features: Features
    members: Sequence[Reading]
    reading: Reading
    """The members' joint one."""
    overall: Tensor
    """Logit: the vial as a whole looks clear."""


class Heads(nn.Module):
    """Everything that is fitted, but for the locator."""

    known_rigs: Tensor
    """Some `rig_signature`s of the rigs that it was fitted or calibrated on."""
    levelled: Tensor
    """True for the earlier models, which read `views.levelled` and have no `overall`."""

    def __init__(self) -> None:
        super().__init__()
        self.projection = Projection()
        self.members = nn.ModuleList(ContentsHead() for _ in range(MEMBERS))
        self.wall = WallHead()
        self.floor = nn.Linear(_PROJECTED, 1)
        """The earlier models have it in place of `overall`."""
        self.overall = nn.Linear(_SUMMARIES, 1)
        """It carries over best to a new lab, but is blind to a few grains."""
        self.bench = nn.Linear(MEMBERS * _POOLED + _PROJECTED, 1)
        """What calibration adds to the logit of clear; nothing at first."""
        for parameter in (*self.floor.parameters(), *self.bench.parameters()):
            nn.init.zeros_(parameter)
        self.register_buffer("known_rigs", torch.zeros(KNOWN_RIGS, _PROJECTED))
        self.register_buffer("levelled", torch.tensor(False))

    @property
    def compares(self) -> bool:
        """Models from before 0.3.0 know no references, crust, layers or level."""
        return bool(self.members[0].get_parameter("comparison.along.weight").any())

    def see(self, features: Features) -> Seen:
        projected = features.patches
        readings = [member(projected) for member in self.members]
        mean = Reading(*(torch.stack(field).mean(0) for field in zip(*readings, strict=True)))
        floor = floor_of(projected)
        clear = 0.8 * mean.clear + 0.4 * self.floor(floor)[:, 0].clamp(-3, 3)
        pooled = torch.cat([*(reading.pooled for reading in readings), floor], 1)
        crust, layers = self.wall(projected).unbind(-1)
        joint = mean._replace(
            clear=clear + self.bench(pooled)[:, 0],
            crust=(mean.crust + 2 * crust) / 3,
            layers=(mean.layers + 2 * layers) / 3,
            pooled=pooled,
        )
        return Seen(features, readings, joint, self.overall(features.summaries)[:, 0])

    def compare(self, look: Seen, blank: Seen, solid: Seen | None) -> float:
        """The logit of clear, from the differences alone, framing by framing."""
        framings = len(look.overall)
        given = torch.tensor([[True, solid is not None]]).float()
        logits = []
        for n, member in enumerate(self.members):
            assert isinstance(member, ContentsHead)
            hidden = [(each or look).members[n].hidden[:framings] for each in (blank, solid)]
            logits.append(member.compare(look.members[n], hidden[0], hidden[1], given))
        return float(torch.stack(logits).mean())

    def familiarity(self, look: Seen) -> float:
        return float((self.known_rigs @ rig_signature(look.features.patches[:1])[0]).max())
