"""From nine features to three classes. The network and the SVM are both a stack of layers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from solscreen.vision.assnet.features import NAMES

CLASSES = ("dissolved", "cloudy", "particles")
"""The paper's DS, US1 and US2."""
_SPANNING_DECADES = np.isin(NAMES, ["msg", "smg", "ssg", "mse", "particles"])

Array = NDArray[Any]
Layer = tuple[Array, Array]
"""Weights, as outputs × inputs, and biases."""


def compressed(features: Array) -> Array:
    """Without logarithms, a few grains and none would be alike beside a heap."""
    return np.where(_SPANNING_DECADES, np.log1p(abs(features)), features)


@dataclass(frozen=True)
class Classifier:
    mean: Array
    gain: Array
    """One over each feature's standard deviation; zero for one that is left out."""
    layers: list[Layer]

    def chances(self, features: Array) -> Array:
        """One row of class probabilities for each row of features."""
        values = (compressed(features) - self.mean) * self.gain
        for weight, bias in self.layers[:-1]:
            values = np.maximum(0, values @ weight.T + bias)
        weight, bias = self.layers[-1]
        return softmax(values @ weight.T + bias)

    def to_bytes(self) -> bytes:
        tensors = {"mean": self.mean, "gain": self.gain}
        for index, (weight, bias) in enumerate(self.layers):
            tensors |= {f"{index}.weight": weight, f"{index}.bias": bias}
        return save({name: np.ascontiguousarray(t, np.float32) for name, t in tensors.items()})

    @classmethod
    def from_bytes(cls, weights: bytes) -> Self:
        """Raises KeyError or ValueError for weights of another kind."""
        tensors = load(weights)
        depth = max(1, len(tensors) // 2 - 1)
        layers = [(tensors[f"{index}.weight"], tensors[f"{index}.bias"]) for index in range(depth)]
        classifier = cls(tensors["mean"], tensors["gain"], layers)
        trial = classifier.chances(np.zeros((1, len(NAMES))))
        if trial.shape != (1, len(CLASSES)) or not np.isfinite(trial).all():
            raise ValueError("the weights do not give three probabilities")
        return classifier


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
