"""The keys of a GRBL gantry's table in the configuration."""

import math
from itertools import combinations
from typing import Annotated, Self

from pydantic import Field, model_validator

from solscreen.bench.drivers.serial_line import SerialSettings

_CLOSEST_MM = 4.0

Millimetres = Annotated[float, Field(ge=-5000, le=5000)]
Point = tuple[Millimetres, Millimetres]


class GrblSettings(SerialSettings):
    baud: int = Field(115_200, ge=300, le=250_000, description="As GRBL was built.")
    stations_mm: tuple[Point, ...] = Field(
        min_length=1, max_length=96, description="Each station's X and Y, as the machine counts."
    )
    beaker_mm: Point | None = Field(None, description="A waste beaker's X and Y.")
    travel_z_mm: Millimetres = Field(description="A height at which the needle clears everything.")
    dose_z_mm: Millimetres = Field(description="Inside a vial's neck, above any liquid.")
    lane_mm: tuple[Millimetres, Millimetres] | None = Field(
        None, description="From a vial to the gaps between the vials, in X and Y."
    )
    rate_mm_min: float = Field(3000, ge=10, le=30_000, description="How fast to move.")
    drip_s: float = Field(3, ge=0, le=120, description="The wait for the last drop of a dose.")
    home_every: int = Field(25, ge=1, description="Moves between homings, against lost steps.")
    home_timeout_s: float = Field(240, ge=1, le=1800, description="The longest that homing takes.")

    @property
    def places(self) -> tuple[Point, ...]:
        return self.stations_mm

    @property
    def lane(self) -> Point:
        if self.lane_mm is not None:
            return self.lane_mm
        half_pitch = min((math.dist(*two) for two in combinations(self.places, 2)), default=0) / 2
        return half_pitch, half_pitch

    @model_validator(mode="after")
    def _is_a_rack(self) -> Self:
        if self.dose_z_mm > self.travel_z_mm:
            raise ValueError("dose_z_mm must not be above travel_z_mm")
        named = {f"station {n}": place for n, place in enumerate(self.stations_mm, 1)}
        named |= {"the beaker": self.beaker_mm} if self.beaker_mm else {}
        for one, other in combinations(named, 2):
            if math.dist(named[one], named[other]) < _CLOSEST_MM:
                raise ValueError(f"{one} and {other} are under {_CLOSEST_MM:g} mm apart")
        return self
