"""The options of `train --backend solis`."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Network = Literal["vgg16", "resnet18", "inception_v3", "densenet121"]
Strategy = Literal["fine-tune", "extract"]
Cropping = Literal["foot", "paper"]


class Recipe(NamedTuple):
    size: int = 224
    least_size: int = 32
    fine_tuning_rate: float = 1e-3


RECIPES: dict[Network, Recipe] = {
    # The paper's rate is far too high for a deep network that has no batch normalisation.
    "vgg16": Recipe(fine_tuning_rate=3e-5),
    "resnet18": Recipe(),
    "inception_v3": Recipe(size=299, least_size=75),
    "densenet121": Recipe(),
}
_RATE = 1e-3
_DETECTOR_STEPS = 400


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    network: Network = "resnet18"
    strategy: Strategy = "fine-tune"
    crops: Cropping = "foot"
    size: int | None = Field(default=None, le=512)
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    epochs: int = Field(default=100, ge=1)
    """At most: early stopping usually ends it sooner."""
    folds: int | None = Field(default=None, ge=2)
    detector_steps: int | None = Field(default=None, ge=0)
    detector_weights: Path | None = None
    detector_class: int = Field(default=1, ge=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.input_size < (least := RECIPES[self.network].least_size):
            raise ValueError(f"size must be at least {least} for {self.network}")
        if not self.detector_weights and (self.detector_steps == 0 or self.detector_class != 1):
            raise ValueError("detector_steps=0 and detector_class need detector_weights")
        return self

    @property
    def input_size(self) -> int:
        return RECIPES[self.network].size if self.size is None else self.size

    @property
    def rate(self) -> float:
        usual = RECIPES[self.network].fine_tuning_rate if self.strategy == "fine-tune" else _RATE
        return self.learning_rate or usual

    @property
    def steps(self) -> int:
        """Outside weights are used as they come, as in the paper, unless steps are asked for."""
        usual = 0 if self.detector_weights else _DETECTOR_STEPS
        return usual if self.detector_steps is None else self.detector_steps
