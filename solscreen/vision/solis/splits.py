"""Which groups teach the networks, and which tell when to stop."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from solscreen.errors import BadInput
from solscreen.vision.examples import Example
from solscreen.vision.folds import group_folds

_PARTS = 5


class Split(NamedTuple):
    training: list[int]
    validation: list[int]


def split_for_stopping(examples: Sequence[Example], seed: int, test: Collection[int] = ()) -> Split:
    """About a fifth of what is not under `test` validates, with both classes if it can."""
    rest = sorted(set(range(len(examples))) - set(test))
    splits = []
    for fold in group_folds([examples[index] for index in rest], _PARTS, seed):
        validation = [rest[place] for place in fold]
        splits.append(Split(sorted(set(rest) - set(validation)), validation))

    def rarer_class(indices: list[int]) -> int:
        clear = sum(examples[index].label == "dissolved" for index in indices)
        return min(clear, len(indices) - clear)

    possible = [split for split in splits if rarer_class(split.training)]
    if not possible:
        raise BadInput(
            "Holding out any group for early stopping leaves only one class to train on. "
            "Add dissolved and undissolved photographs of another day or vial."
        )
    return min(
        possible,
        key=lambda split: (
            not rarer_class(split.validation),
            abs(len(split.validation) - len(rest) / _PARTS),
        ),
    )
