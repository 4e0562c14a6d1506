"""Fits the paper's network, or its linear SVM, on standardised features."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from solscreen.vision.assnet.classifier import (
    CLASSES,
    Array,
    Classifier,
    Layer,
    compressed,
    softmax,
)
from solscreen.vision.assnet.features import NAMES

Method = Literal["network", "svm"]

EPOCHS = 60
_WIDTHS = (len(NAMES), 64, 128, 256, len(CLASSES))
_LEARNING_RATE = 0.001
_BATCHES_PER_EPOCH = 8
_SVM_C = 30


@dataclass(frozen=True)
class Measured:
    """One pair of photographs."""

    flips: Array
    """A row of features for each flip. The first is the pair as taken."""
    label: str
    weight: float = 1.0


def fit(
    pairs: Sequence[Measured],
    method: Method,
    *,
    seed: int,
    epochs: int = EPOCHS,
    without: Collection[str] = (),
) -> Classifier:
    """`without` names features to leave out, as in the paper's ablations."""
    features = compressed(np.concatenate([pair.flips for pair in pairs]))
    classes = np.array([CLASSES.index(pair.label) for pair in pairs for _ in pair.flips])
    weights = np.array([pair.weight for pair in pairs for _ in pair.flips])
    mean, spread = features.mean(axis=0), features.std(axis=0)
    gain = ~np.isin(NAMES, list(without)) / np.where(spread > 1e-6, spread, np.inf)
    standard = (features - mean) * gain
    if method == "svm":
        return Classifier(mean, gain, [_svm(standard, classes, weights)])
    return Classifier(mean, gain, _network(standard, classes, weights, seed, epochs))


def _network(rows: Array, classes: Array, weights: Array, seed: int, epochs: int) -> list[Layer]:
    import torch

    inputs, shares = (torch.tensor(each, dtype=torch.float32) for each in (rows, weights))
    targets = torch.tensor(classes, dtype=torch.int64)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        layers = [torch.nn.Linear(*widths) for widths in pairwise(_WIDTHS)]
        network = torch.nn.Sequential(
            *[m for layer in layers for m in (torch.nn.ReLU(), layer)][1:]
        )
        optimiser = torch.optim.Adam(network.parameters(), lr=_LEARNING_RATE)
        for _ in range(epochs):
            for batch in torch.randperm(len(inputs)).chunk(_BATCHES_PER_EPOCH):
                losses = torch.nn.functional.cross_entropy(
                    network(inputs[batch]), targets[batch], reduction="none"
                )
                optimiser.zero_grad()
                (losses * shares[batch]).mean().backward()
                optimiser.step()
    return [(layer.weight.detach().numpy(), layer.bias.detach().numpy()) for layer in layers]


def _svm(rows: Array, classes: Array, weights: Array) -> Layer:
    """Each class against the rest. One factor turns margins into odds and changes no winner."""
    from sklearn.svm import LinearSVC

    weight = np.zeros((len(CLASSES), len(NAMES)))
    bias = np.full(len(CLASSES), -1e3)  # A class without examples never wins.
    for index in np.unique(classes):
        svm = LinearSVC(C=_SVM_C, dual=False).fit(rows, classes == index, sample_weight=weights)
        weight[index], bias[index] = svm.coef_[0], svm.intercept_[0]
    margins = rows @ weight.T + bias

    def loss(factor: float) -> float:
        right = softmax(factor * margins)[np.arange(len(classes)), classes]
        return float(-weights @ np.log(right + 1e-9))

    factor = min(np.geomspace(0.5, 8, 17), key=loss)
    return factor * weight, factor * bias
