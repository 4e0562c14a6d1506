"""Fits the classifier as the paper does: cross-entropy, Adam and early stopping."""

import copy
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from solscreen.errors import SolscreenError
from solscreen.vision.progress import with_progress
from solscreen.vision.solis.classifier import DISSOLVED, UNDISSOLVED, Classifier
from solscreen.vision.solis.crops import judging_crop, training_crop
from solscreen.vision.solis.networks import DEVICE, training_precision
from solscreen.vision.solis.samples import Sample
from solscreen.vision.solis.settings import Settings
from solscreen.vision.solis.splits import Split

PATIENCE = 10
DELTA = 0.01
_BATCH = 16
_FROZEN_CROPS = 8


@dataclass
class EarlyStopping:
    mark: float = math.inf
    idle: int = 0

    def is_done(self, loss: float) -> bool:
        if loss < self.mark - DELTA:
            self.mark, self.idle = loss, 0
        else:
            self.idle += 1
        return self.idle >= PATIENCE


class Learner:
    """Fits one classifier for each split of the same samples."""

    def __init__(self, samples: Sequence[Sample], settings: Settings, seed: int) -> None:
        self._vials = [sample.vial for sample in samples]
        classes = [DISSOLVED if sample.clear else UNDISSOLVED for sample in samples]
        self._classes = torch.tensor(classes, device=DEVICE)
        self._settings = settings
        self._frozen = settings.strategy == "extract"
        self._seed = seed

    def fit(self, split: Split) -> tuple[Classifier, list[float]]:
        """As it was at its best epoch; and the validation loss of every epoch."""
        torch.manual_seed(self._seed)
        classifier = Classifier(self._settings, pretrained=True)
        learning = classifier.head if self._frozen else classifier
        optimiser = torch.optim.Adam(learning.parameters(), self._settings.rate, fused=True)
        stopping, best = EarlyStopping(), None
        losses: list[float] = []
        for epoch in range(1, self._settings.epochs + 1):
            self._train_epoch(learning, optimiser, split.training, f"Epoch {epoch}")
            logits = self.logits(classifier, split.validation)
            loss = float(cross_entropy(logits, self._classes[split.validation]))
            if not math.isfinite(loss):
                break
            if not self._frozen:
                print(f"Epoch {epoch}: validation cross-entropy {loss:.3f}", file=sys.stderr)
            if loss < min(losses, default=math.inf):
                best = copy.deepcopy(learning.state_dict())
            losses.append(loss)
            if stopping.is_done(loss):
                break
        if best is None:
            raise SolscreenError("Training diverged at once. Lower the learning_rate.")
        optimiser.zero_grad()
        learning.load_state_dict(best)
        return classifier.eval(), losses

    @torch.no_grad()
    def logits(self, classifier: Classifier, indices: list[int]) -> Tensor:
        if self._frozen:
            return classifier.head(self._vectors[0, indices])
        return classifier.head(self._embed(classifier.eval(), indices, varied=False))

    def _train_epoch(
        self, learning: nn.Module, optimiser: torch.optim.Optimizer, indices: list[int], name: str
    ) -> None:
        learning.train()
        order = torch.tensor(indices)[torch.randperm(len(indices))]
        # Even batches: a last one of a single crop would upset batch normalisation.
        for batch in with_progress(order.tensor_split(math.ceil(len(order) / _BATCH)), name):
            if self._frozen:
                drawn = 1 + torch.randint(_FROZEN_CROPS, batch.shape)
                logits = learning(self._vectors[drawn, batch])
            else:
                with training_precision():
                    logits = learning(self._crops(batch.tolist(), varied=True))
            optimiser.zero_grad()
            cross_entropy(logits.float(), self._classes[batch]).backward()
            optimiser.step()

    @cached_property
    def _vectors(self) -> Tensor:
        """A frozen network need see each crop only once: first the judged, then random ones."""
        with torch.random.fork_rng():
            classifier = Classifier(self._settings, pretrained=True)
            everything = list(range(len(self._vials)))
            rounds = with_progress(range(1 + _FROZEN_CROPS), "Extracting features")
            return torch.stack([self._embed(classifier, everything, varied=n > 0) for n in rounds])

    @torch.no_grad()
    def _embed(self, classifier: Classifier, indices: list[int], *, varied: bool) -> Tensor:
        with training_precision():
            batches = [
                classifier.vectors(self._crops(indices[start : start + _BATCH], varied=varied))
                for start in range(0, len(indices), _BATCH)
            ]
        return torch.cat(batches).float()

    def _crops(self, indices: list[int], *, varied: bool) -> Tensor:
        crop = training_crop if varied else judging_crop
        cropping, size = self._settings.crops, self._settings.input_size
        return torch.stack([crop(self._vials[index], cropping, size) for index in indices])
