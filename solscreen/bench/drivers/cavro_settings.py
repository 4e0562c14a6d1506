"""The keys of a Cavro's table in the configuration."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from solscreen.bench.drivers.serial_line import SerialSettings

_PULSES_PER_STROKE = 6000

Port = Annotated[int, Field(ge=1, le=12)]


class CavroSettings(SerialSettings):
    address: int = Field(0, ge=0, le=14, description="The position of the address switch.")
    model: Literal["xcalibur", "xlp6000"] = Field(description="Sets the steps in a full stroke.")
    syringe_ml: float = Field(ge=0.05, le=50, description="What a full syringe holds.")
    solvent_ports: dict[str, Port] = Field(min_length=1, description="Each solvent's valve port.")
    vial_port: Port | dict[str, Port] | None = Field(
        None, description="The valve port of the line to the vial, or one such port per solvent."
    )
    station_ports: tuple[Port, ...] = Field((), description="Instead, each station's valve port.")
    waste_port: Port = Field(description="The valve port of the line to waste.")
    rate_ml_min: float | None = Field(
        None, gt=0, description="How fast to draw and dose. By default a stroke takes 10 s."
    )
    rinse_strokes: int = Field(3, ge=1, le=50, description="Full strokes that rinse a line.")
    volume_factor: float = Field(1.0, ge=0.8, le=1.2, description="Real mL per nominal mL.")

    @property
    def stroke_s(self) -> float:
        return self.syringe_ml / self.rate_ml_min * 60 if self.rate_ml_min else 10

    @property
    def pulses_per_s(self) -> int:
        return round(_PULSES_PER_STROKE / self.stroke_s)

    @property
    def places(self) -> tuple[int, ...]:
        return self.station_ports

    @model_validator(mode="after")
    def _fits_the_pump(self) -> Self:
        if (self.vial_port is None) == (not self.station_ports):
            raise ValueError("give vial_port, or on a rack station_ports, but not both")
        if isinstance(self.vial_port, dict) and set(self.vial_port) != set(self.solvent_ports):
            raise ValueError("vial_port must name the same solvents as solvent_ports")
        to_vial = (
            {*self.vial_port.values()} if isinstance(self.vial_port, dict) else {self.vial_port}
        )
        ports = [*self.solvent_ports.values(), *(self.station_ports or to_vial), self.waste_port]
        if len(set(ports)) < len(ports):
            outlets = "station_ports" if self.station_ports else "vial_port"
            raise ValueError(f"solvent_ports, {outlets} and waste_port must not share a port")
        if not 5 <= self.pulses_per_s <= 6000:
            low, high = self.syringe_ml / 20, self.syringe_ml * 60
            raise ValueError(f"rate_ml_min must be {low:g} to {high:g} with this syringe_ml")
        return self
