"""The `assnet` backend."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from solscreen.titration.verdict import State, Verdict, unusable
from solscreen.vision.assnet.classifier import Classifier
from solscreen.vision.assnet.doubts import CLEAR_HAZE, doubt, haze
from solscreen.vision.assnet.features import analyse, cleaned
from solscreen.vision.assnet.flask import Flask, Unusable, find_flask
from solscreen.vision.assnet.pictures import pictures
from solscreen.vision.assnet.region import RADIUS
from solscreen.vision.backend import ModelInfo, Pixels
from solscreen.vision.model_folder import opened_model

SHIPPED = Path(__file__).with_name("model")
SURELY_DISSOLVED, SURELY_NOT = 0.8, 0.3
_BED_AREA = 0.04
"""A round flask has no floor to cover. This is a disc of about half the liquid's usual radius,
in squares of the picture's shorter side, which unlike the liquid stays the same through a run."""


@dataclass(frozen=True)
class AssNet:
    classifier: Classifier
    model: ModelInfo

    def judge_pair(self, white: Pixels, checked: Pixels) -> Verdict:
        try:
            flask = find_flask(white, checked)
        except Unusable as fault:
            return unusable(str(fault))
        features = analyse(cleaned(flask.white), cleaned(flask.checked)).features
        clear, cloudy, grains = self.classifier.chances(np.array(list(features.values())))
        state, reason = decide(clear, doubt(flask))
        solid_seen = state is State.UNDISSOLVED
        return Verdict(
            state,
            detail=("cloudy" if cloudy > grains else "particles") if solid_seen else None,
            reason=reason,
            p_dissolved=float(clear),
            box=flask.circle.box(white),
            solid=_solid(flask, features["particles"], min(white.shape[:2])),
            features=features,
            vector=list(features.values()),
        )

    def explain(self, *photographs: Pixels) -> Mapping[str, Pixels]:
        """Nothing for a pair that is unusable."""
        try:
            return pictures(photographs[0], find_flask(*photographs))
        except Unusable:
            return {}


def load(model: Path | None = None) -> AssNet:
    with opened_model(model or SHIPPED, "assnet") as (weights, info):
        return AssNet(Classifier.from_bytes(weights), info)


def decide(p_dissolved: float, doubted: str | None) -> tuple[State, str | None]:
    if p_dissolved <= SURELY_NOT:
        return State.UNDISSOLVED, None
    if p_dissolved < SURELY_DISSOLVED:
        return State.UNSURE, doubted or "too faint to call: a trace of solid, or dust"
    return (State.UNSURE, doubted) if doubted else (State.DISSOLVED, None)


def _solid(flask: Flask, particle_pixels: float, shorter_side: int) -> float:
    area = particle_pixels * (flask.circle.radius / RADIUS / shorter_side) ** 2
    return area / _BED_AREA + 2 * max(0, haze(flask.checked) - CLEAR_HAZE)
