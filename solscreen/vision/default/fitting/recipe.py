"""From labelled photographs to models, their held-out verdicts and their cards."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from solscreen.titration.verdict import Verdict
from solscreen.vision.backend import ModelInfo
from solscreen.vision.datasets import require_both_classes
from solscreen.vision.default import backbone
from solscreen.vision.default.backend import DefaultBackend, judging_backbone
from solscreen.vision.default.fitting.examples import gather, in_parallel, one_core
from solscreen.vision.default.fitting.photographs import photograph_of
from solscreen.vision.default.fitting.trainer import Trainer
from solscreen.vision.default.float_backbone import FloatBackbone
from solscreen.vision.default.model import BACKEND, write_heads
from solscreen.vision.examples import Example, data_record


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    renderings: int = 4000
    bfloat16: bool = False
    """Faster on a GPU or a processor that has it, and much slower on one that does not."""


class Fitting:
    """Does the slow part once. A model of any subset of the groups then takes seconds."""

    def __init__(self, examples: Sequence[Example], recipe: Recipe) -> None:
        require_both_classes(examples)
        self.examples, self._recipe = examples, recipe
        self.photographs = [photograph_of(example) for example in examples]
        with one_core():  # Held-out photographs are judged a core each.
            self._backbone = judging_backbone()
        unrounded = FloatBackbone(bfloat16=recipe.bfloat16)
        gathered = gather(unrounded, self.photographs, recipe.renderings, recipe.seed)
        self._trainer = Trainer(gathered, recipe.seed, bfloat16=recipe.bfloat16)

    def backend(self, without: Collection[int] = ()) -> DefaultBackend:
        """No part of it has seen the examples with these indices, or others of their groups."""
        left_out = {self.examples[n].group for n in without}
        kept = [n for n, example in enumerate(self.examples) if example.group not in left_out]
        card = {
            "backbone": f"timm/{backbone.NAME} (Apache-2.0), frozen",
            "recipe": asdict(self._recipe),
            "data": data_record([self.examples[n] for n in kept]),
        }
        heads = self._trainer.fit(kept)
        return DefaultBackend(self._backbone, heads, ModelInfo(BACKEND, "unsaved", card))

    def held_out(
        self, folds: Sequence[Sequence[int]]
    ) -> Iterator[tuple[DefaultBackend, dict[int, Verdict]]]:
        """For each fold, the backend fitted without it, and its verdicts by index."""
        for number, fold in enumerate(folds, start=1):
            backend = self.backend(without=fold)
            pixels = [self.photographs[n].pixels for n in fold]
            verdicts = in_parallel(f"Held out {number} of {len(folds)}", backend.judge, pixels)
            yield backend, dict(zip(fold, verdicts, strict=True))


def save(backend: DefaultBackend, folder: Path, **more: Any) -> None:
    write_heads(folder, backend.heads, {**more, **backend.model.card})
