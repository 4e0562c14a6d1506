"""From what the heads read to a verdict."""

import numpy as np
import torch
from torch import Tensor

from solscreen.titration.verdict import TOO_LITTLE_LIQUID, State, Verdict
from solscreen.vision.default.heads import FOOT_PATCHES, Reading, solid_in_sight
from solscreen.vision.default.locator import Sighting

SURELY_CLEAR = 0.85
SURELY_SOLID = 0.1
"""Limits on the probability of dissolved. Between them the answer is unsure."""

FOOT_HIDDEN = "the vial's foot is not in sight"
TOO_CLOSE_TO_CALL = "cannot tell a trace of solid from none"

_CLOSE_LOGIT = 3.5
_DOUBT = 0.35
_FOREIGN, _FAMILIAR = 0.45, 0.72
"""As a vessel's likeness to those that were fitted on falls, all confidence fades."""


def is_close(reading: Reading) -> bool:
    return abs(float(reading.clear.mean())) < _CLOSE_LOGIT


def state_for(p_dissolved: float) -> State:
    if p_dissolved >= SURELY_CLEAR:
        return State.DISSOLVED
    return State.UNDISSOLVED if p_dissolved <= SURELY_SOLID else State.UNSURE


def verdict(reading: Reading, patches: Tensor, vial: Sighting) -> Verdict:
    """`reading` holds one or more looks at the vial, which are averaged."""
    trust = float(np.interp(vial.likeness, (_FOREIGN, _FAMILIAR), (0, 1)))
    p_clear = _probability(trust * reading.clear)
    p_dry, p_footless = _probability(reading.dry), _probability(reading.footless)
    p_cloudy = _probability(reading.cloudy)

    state, reason = state_for(p_clear), None
    if state is not State.UNDISSOLVED and max(p_dry, p_footless) > _DOUBT:
        state, reason = State.UNSURE, FOOT_HIDDEN if p_footless > p_dry else TOO_LITTLE_LIQUID
        p_clear *= 1 - max(p_dry, p_footless)
    elif state is State.UNSURE:
        reason = TOO_CLOSE_TO_CALL

    solid_share, liquid_share = reading.maps[:, FOOT_PATCHES:].sigmoid().mean((0, 1)).tolist()
    has_solid = state is State.UNDISSOLVED
    return Verdict(
        state,
        detail=("cloudy" if p_cloudy > 0.5 else "particles") if has_solid else None,
        reason=reason,
        p_dissolved=p_clear,
        box=vial.box,
        solid=solid_in_sight(float(reading.amount.mean())),
        features={
            "likeness": vial.likeness,
            "liquid_share": liquid_share,
            "solid_share": solid_share,
            "p_cloudy": p_cloudy,
            "p_too_little_liquid": p_dry,
        },
        vector=torch.cat([patches[:FOOT_PATCHES].mean(0), patches[FOOT_PATCHES:].mean(0)]).tolist(),
    )


def _probability(logits: Tensor) -> float:
    return float(logits.mean().sigmoid())
