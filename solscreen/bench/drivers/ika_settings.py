"""The keys of an IKA plate's table in the configuration."""

from typing import Literal

from pydantic import Field

from solscreen.bench.drivers.serial_line import SerialSettings


class IkaSettings(SerialSettings):
    stir_rpm: int = Field(400, ge=50, le=1700, description="The stirring speed.")
    sensor: Literal["plate", "probe"] = Field(
        "plate", description="`probe` if an external probe is plugged in."
    )
    max_plate_c: float = Field(120, ge=25, le=310, description="The plate is never hotter.")
    plate_margin_c: float = Field(
        25, ge=2, le=80, description="The plate is never further above the target."
    )
    tolerance_c: float = Field(1, ge=0.1, le=5, description="This near counts as on target.")
    soak_s: float = Field(
        180, ge=0, le=3600, description="Time on target for the sample to catch up."
    )
    heat_timeout_s: float = Field(1800, ge=60, le=14_400, description="Time to reach the target.")
    watchdog_s: int = Field(
        30, ge=20, le=1500, description="Left alone this long, the plate goes cold."
    )
    watch_every_s: float = Field(
        3, ge=0.01, le=5, description="How often to check the plate and feed its watchdog."
    )
    gap_s: float = Field(0.1, ge=0, le=1, description="The least time between two commands.")
