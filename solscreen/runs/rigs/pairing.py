"""The record that a dose for each of a rack's stations has arrived in its part of the picture."""

from pathlib import Path

from pydantic import BaseModel, Field

from solscreen.bench.config import BenchConfig
from solscreen.bench.drivers.state_file import StateFile
from solscreen.vision.surroundings import View


class Paired(BaseModel):
    set_up: str
    view: View


class Pairing(BaseModel):
    stations: dict[int, Paired] = Field(default_factory=dict)


def pairing_file(state_dir: Path) -> StateFile[Pairing]:
    return StateFile("rack", state_dir / "pairing.json", Pairing)


def set_up_of(config: BenchConfig, station: int) -> str:
    """A change of either half voids the record."""
    place = config.places[station - 1] if config.places else None
    return f"{config.settings.stations[station - 1]} at {place}"


def unpaired(state_dir: Path, config: BenchConfig) -> list[int]:
    paired = pairing_file(state_dir).read().stations
    return [
        station
        for station in range(1, len(config.settings.stations) + 1)
        if station not in paired or paired[station].set_up != set_up_of(config, station)
    ]
