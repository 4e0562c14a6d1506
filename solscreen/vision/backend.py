"""What every backend offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from solscreen.titration.verdict import Verdict

Pixels = NDArray[np.uint8]
"""An upright RGB image: height × width × 3."""


@dataclass(frozen=True)
class ModelInfo:
    backend: str
    version: str
    """A hash of the fitted weights, so that two different models never share a version."""
    card: Mapping[str, Any]
    """What the model was fitted on and how it scored; plain JSON."""


class Backend(Protocol):
    @property
    def model(self) -> ModelInfo: ...

    def judge(self, pixels: Pixels, *, follow: bool = False) -> Verdict:
        """Judge one photograph.

        With `follow`, it is the next frame of one run, and the backend may keep the last
        frame's box for as long as the scene has not moved.
        """


@runtime_checkable
class PairBackend(Protocol):
    """Needs two photographs a look: on a white background, then on a checked one."""

    @property
    def model(self) -> ModelInfo: ...

    def judge_pair(self, white: Pixels, checked: Pixels) -> Verdict: ...


AnyBackend = Backend | PairBackend


@runtime_checkable
class Explains(Protocol):
    def explain(self, *photographs: Pixels) -> Mapping[str, Pixels]:
        """Named pictures of what it looked at and found, given what it is given to judge."""
