"""Labelled photographs, and what a backend offers in order to learn from them."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from solscreen.titration.verdict import Box

Label = Literal["dissolved", "cloudy", "particles", "undissolved"]
"""`undissolved` is either of the two before it."""


@dataclass(frozen=True)
class Example:
    image: Path
    label: Label
    group: str
    """Photographs of one day or one vial, which a split must keep together."""
    rig: str = ""
    checked: Path | None = None
    box: Box | None = None
    place: str = ""
    """Where it was listed, for messages."""


class Trainer(Protocol):
    def __call__(
        self, examples: Sequence[Example], out: Path, *, seed: int, options: Mapping[str, str]
    ) -> None:
        """Fit on all the examples and write a model folder. A wrong option is BadInput."""


def fingerprint(image: Path) -> str:
    return hashlib.sha256(image.read_bytes()).hexdigest()[:16]


def data_record(examples: Sequence[Example]) -> dict[str, Any]:
    """The `data` entry of a model's card. It lets `evaluate` notice images that were fitted on."""
    return {
        "labels": dict(Counter(example.label for example in examples)),
        "groups": sorted({example.group for example in examples}),
        "images": sorted({fingerprint(example.image) for example in examples}),
    }
