"""The settings of a titration. Each run stores its own copy."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Policy = Literal["geometric", "fixed"]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Percent = Annotated[float, Field(ge=0, le=50)]

SOLID_MG_ML = 1000.0
"""Room is kept for the solute as if it were this light; nearly all solids are denser."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class RecordedStep(Frozen):
    volume_ml: float
    hold_s: float


class Protocol(Frozen):
    capacity_ml: float = Field(20.0, gt=0, le=1000)
    first_ml: float = Field(1.0, gt=0, le=1000)
    """The least liquid that the camera can judge."""
    policy: Policy = "geometric"
    step_percent: float = Field(10.0, ge=1, le=100)
    resolution_ml: float = Field(0.001, ge=0.001, le=1)
    """Doses are whole multiples of this."""

    wait_s: Seconds = Field(90.0, gt=0)
    near_end_wait_s: Seconds = 300.0
    longest_wait_s: Seconds = 1200.0
    confirm_stir_s: Seconds = Field(60.0, gt=0)
    settle_s: Seconds = 15.0
    """From pausing the stirrer to the photograph."""
    by_hand: bool = False
    """One wait and one photograph a step, and the chemist's word confirms the end point."""
    unsure_steps: int = Field(5, ge=1, le=100)
    operator_wait_s: Seconds = 600.0
    """The heater goes off once a question has waited this long."""
    long_gap_s: Seconds = 1800.0

    dosing_error_percent: Percent = 1.0
    weighing_error_mg: float = Field(0.1, ge=0, le=100)
    faintest_solid_mg: float = Field(2.0, ge=0, le=1000)
    slow_dissolution_percent: Percent = 3.0

    recording: tuple[RecordedStep, ...] = ()
    """In a replay, the steps that were taken. They replace the dosing policy and the waits."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.wait_s <= self.near_end_wait_s <= self.longest_wait_s:
            raise ValueError(
                "wait_s, near_end_wait_s and longest_wait_s must not fall, in that order"
            )
        if not self.resolution_ml <= self.first_ml < self.capacity_ml:
            raise ValueError("first_ml must lie between resolution_ml and capacity_ml")
        return self

    def most_solvent_ml(self, mass_mg: float) -> float:
        """What fits beside the solute, even if the pump runs over by its whole allowance."""
        return (self.capacity_ml - mass_mg / SOLID_MG_ML) / (1 + self.dosing_error_percent / 100)
