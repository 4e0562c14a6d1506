"""The default backend: find the vial, check the photograph, and read the contents."""

from pathlib import Path

import torch
from torch import Tensor

from solscreen.titration.verdict import Box, State, Verdict, unusable
from solscreen.vision.backend import ModelInfo, Pixels
from solscreen.vision.default import quality, views
from solscreen.vision.default.backbone import Backbone
from solscreen.vision.default.heads import FOOT_PATCHES, Heads, contents_patches, solid_in_sight
from solscreen.vision.default.locator import Locator
from solscreen.vision.default.model import SHIPPED, read_model
from solscreen.vision.default.stillness import Anchor

SURELY_CLEAR = 0.85
SURELY_SOLID = 0.2
"""Limits on the probability of dissolved. Between them the answer is unsure."""

NO_VIAL = "no vial found: check that one is in view and in focus"
SEVERAL_VIALS = "several vials in view: crop the picture to one"
TOO_LITTLE_LIQUID = "too little liquid to judge"
TOO_CLOSE_TO_CALL = "cannot tell a trace of solid from none"


def load(model: Path | None = None) -> "DefaultBackend":
    heads, info = read_model(model or SHIPPED)
    return DefaultBackend(Backbone(), heads, info)


def state_for(p_dissolved: float) -> State:
    if p_dissolved >= SURELY_CLEAR:
        return State.DISSOLVED
    return State.UNDISSOLVED if p_dissolved <= SURELY_SOLID else State.UNSURE


class DefaultBackend:
    def __init__(self, backbone: Backbone, heads: Heads, model: ModelInfo) -> None:
        self.model = model
        self._backbone = backbone
        self._heads = heads
        self._locator = Locator(backbone, heads.locator)
        self._anchor: Anchor | None = None

    def judge(self, pixels: Pixels, *, follow: bool = False) -> Verdict:
        found = self._follow(pixels) if follow else self.locate(pixels)
        if isinstance(found, str):
            return unusable(found)
        if fault := quality.vial_fault(pixels, found):
            return Verdict(State.UNUSABLE, reason=fault, box=found)
        patches = contents_patches(self._backbone, [views.contents_views(pixels, found)])
        return verdict_from(self._heads, self._heads.projection(patches), found)

    def locate(self, pixels: Pixels) -> Box | str:
        """The one vial's box, or the reason why there is none."""
        vessels = self._locator.find(pixels)
        if len(vessels) == 1:
            return vessels[0].box
        if vessels:
            return SEVERAL_VIALS
        return quality.exposure_fault(pixels, views.whole(pixels)) or NO_VIAL

    def _follow(self, pixels: Pixels) -> Box | str:
        if self._anchor and self._anchor.holds(pixels):
            return self._anchor.box
        found = self.locate(pixels)
        self._anchor = None if isinstance(found, str) else Anchor(pixels, found)
        return found


def verdict_from(heads: Heads, projected: Tensor, box: Box) -> Verdict:
    reading = heads.read(projected)
    p_clear = float(reading.clear.mean().sigmoid())
    p_dry = float(reading.dry.mean().sigmoid())
    p_cloudy = float(reading.cloudy.mean().sigmoid())
    solid_share, liquid_share = reading.maps[:, 0, FOOT_PATCHES:].sigmoid().mean((0, 1)).tolist()
    state, reason = state_for(p_clear), None
    if state is not State.UNDISSOLVED and p_dry > 0.5:
        state, reason, p_clear = State.UNSURE, TOO_LITTLE_LIQUID, p_clear * (1 - p_dry)
    elif state is State.UNSURE:
        reason = TOO_CLOSE_TO_CALL
    has_solid = state is State.UNDISSOLVED
    foot, body = projected[0, :FOOT_PATCHES].mean(0), projected[0, FOOT_PATCHES:].mean(0)
    return Verdict(
        state,
        detail=("cloudy" if p_cloudy > 0.5 else "particles") if has_solid else None,
        reason=reason,
        p_dissolved=p_clear,
        box=box,
        solid=float(solid_in_sight(reading.amount.mean())),
        features={
            "p_cloudy": p_cloudy,
            "p_too_little_liquid": p_dry,
            "liquid_share": liquid_share,
            "solid_share": solid_share,
        },
        vector=torch.cat([foot, body]).tolist(),
    )
