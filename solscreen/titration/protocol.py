"""The settings of a titration. Each run stores its own copy."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from solscreen.titration.vials import VialName, size_of, with_vial

Policy = Literal["adaptive", "geometric", "fixed"]
LONGEST_S = 86_400.0
Seconds = Annotated[float, Field(ge=0, le=LONGEST_S)]
Percent = Annotated[float, Field(ge=0, le=50)]

SOLID_MG_ML = 1000.0
"""Room is kept for the solute as if it were this light; nearly all solids are denser."""
_FINE_PERCENT = 10
_FOR_FINE_PRECISION = {"slow_dissolution_percent": 0.0, "longest_wait_s": 7200.0}
"""Below that precision, long waits take the place of a least allowance for slow dissolution."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class RecordedStep(Frozen):
    volume_ml: float
    hold_s: float


class TitrationSettings(Frozen):
    vial: VialName | None = None
    """It gives the defaults that depend on a vial's size."""
    capacity_ml: float = Field(20.0, gt=0, le=1000)
    first_ml: float = Field(1.0, gt=0, le=1000)
    """The least liquid that the camera can judge."""
    policy: Policy = "adaptive"
    precision_percent: float | None = Field(None, ge=1, le=100)
    """How far the high bound may lie above the low one, allowances included. If None, the
    last step is 4% of the volume."""
    step_percent: float = Field(10.0, ge=1, le=100)
    """The geometric step, which adaptive dosing takes with no measure of solid."""
    few_steps: bool = False
    """Adaptive dosing takes bolder steps, unless a precision is named."""
    least_dose_ml: float = Field(0.01, gt=0, le=100)
    """Adaptive dosing asks the pump for no less."""
    resolution_ml: float = Field(0.001, ge=0.001, le=1)
    """Doses are whole multiples of this."""

    wait_s: Seconds = Field(90.0, gt=0)
    near_end_wait_s: Seconds = 300.0
    longest_wait_s: Seconds = 1200.0
    confirm_stir_s: Seconds = Field(60.0, gt=0)
    settle_s: Seconds = 15.0
    """From pausing the stirrer to the photograph."""
    by_hand: bool = False
    """Mostly one wait and one photograph a step, and the chemist's word confirms the end point."""
    unsure_steps: int = Field(5, ge=1, le=100)
    operator_wait_s: Seconds = 600.0
    """The heater goes off once a question has waited this long."""
    long_gap_s: Seconds = 1800.0
    time_budget_min: float | None = Field(None, ge=5, le=10_000)
    """For stirring and settling in all. Less time gives a wider bracket."""

    dosing_error_percent: Percent = 1.0
    weighing_error_mg: float = Field(0.1, ge=0, le=100)
    faintest_solid_mg: float = Field(2.0, ge=0, le=1000)
    slow_dissolution_percent: Percent = 3.0

    evaporation_ml_h: float = Field(0.0, ge=0, le=1e6)
    evaporation_ml_dose: float = Field(0.0, ge=0, le=1e6)
    """Lost while a closed vial is open for the pipette."""
    vapour_ml: float = Field(0.0, ge=0, le=1e6)
    """What saturates the air in the vial. The plan works these three out, unless they are set."""

    expected_mg_ml: float | None = Field(None, gt=0)
    known_low_mg_ml: float | None = Field(None, gt=0)
    known_high_mg_ml: float | None = Field(None, gt=0)
    """From an earlier vial. Like `expected_mg_ml`, they steer the doses and are no evidence."""
    threshold_mg_ml: float | None = Field(None, gt=0)
    usp_class: bool = False

    recording: tuple[RecordedStep, ...] = ()
    """In a replay, the steps that were taken. They replace the dosing policy and the waits."""

    @model_validator(mode="before")
    @classmethod
    def _with_what_is_implied(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        percent = values.get("precision_percent")
        if isinstance(percent, int | float) and percent < _FINE_PERCENT:
            values = _FOR_FINE_PRECISION | values
        return with_vial(with_implied_policy(values))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.wait_s <= self.near_end_wait_s <= self.longest_wait_s:
            raise ValueError(
                "wait_s, near_end_wait_s and longest_wait_s must not fall, in that order"
            )
        if not self.resolution_ml <= self.first_ml < self.capacity_ml:
            raise ValueError("first_ml must lie between resolution_ml and capacity_ml")
        if (size := size_of(self.vial)) and self.capacity_ml > size.brim_ml:
            raise ValueError(
                f"the {size.label} would overflow at a capacity_ml of {self.capacity_ml:g}. "
                "Leave out the one that is wrong"
            )
        if self.threshold_mg_ml and self.usp_class:
            raise ValueError("ask for a threshold or for the USP class, not both")
        return self

    @property
    def is_fine(self) -> bool:
        return (self.precision_percent or _FINE_PERCENT) < _FINE_PERCENT

    def settable(self, ml: float) -> float:
        """Rounded down to what the pump or pipette can be set to."""
        return round(math.floor(ml / self.resolution_ml + 1e-6) * self.resolution_ml, 6)

    def low_mg(self, mass_mg: float) -> float:
        """Divided by a clear volume, it gives the low bound."""
        surely_dissolved_mg = mass_mg - self.weighing_error_mg - self.faintest_solid_mg
        return surely_dissolved_mg / (1 + self.dosing_error_percent / 100)

    def high_mg(self, mass_mg: float, lag_percent: float = 0.0) -> float:
        """Divided by a volume that left solid, it gives the high bound."""
        lag = 1 + max(lag_percent, self.slow_dissolution_percent) / 100
        return (mass_mg + self.weighing_error_mg) / (1 - self.dosing_error_percent / 100) * lag

    def allowances(self, mass_mg: float) -> float:
        """High over low for a step of no size: no bracket is narrower."""
        low_mg = self.low_mg(mass_mg)
        return self.high_mg(mass_mg) / low_mg if low_mg > 0 else math.inf

    def lost_ml(self, seconds: float, doses: int) -> float:
        """The most that may have evaporated, this long after the first dose."""
        by_time = self.evaporation_ml_h and self.evaporation_ml_h * seconds / 3600
        return self.vapour_ml + self.evaporation_ml_dose * doses + by_time

    def most_solvent_ml(self, mass_mg: float) -> float:
        """What fits beside the solute, even if the pump runs over by its whole allowance."""
        return (self.capacity_ml - mass_mg / SOLID_MG_ML) / (1 + self.dosing_error_percent / 100)


def with_implied_policy(settings: dict[str, Any]) -> dict[str, Any]:
    """Whoever names a step and no policy wants steps of that size."""
    return {"policy": "geometric"} | settings if "step_percent" in settings else settings
