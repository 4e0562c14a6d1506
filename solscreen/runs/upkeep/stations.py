"""A rack's stations: where each is in the picture, and that its doses arrive there."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image

from solscreen.bench.bench import Bench
from solscreen.bench.config import BenchConfig
from solscreen.bench.devices import DeviceError
from solscreen.errors import BadInput
from solscreen.files import write_atomically
from solscreen.home import Home
from solscreen.runs.execution.frame_judge import FrameJudge
from solscreen.runs.rigs.pairing import Paired, pairing_file, set_up_of
from solscreen.runs.upkeep.at_bench import dose_outside_run, pumping_elsewhere
from solscreen.runs.upkeep.checkup import Finding
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.verdict import Box, State, Verdict, is_dry
from solscreen.vision.backend import JudgesEach
from solscreen.vision.boxes import reading_order
from solscreen.vision.explanations import vessels_numbered
from solscreen.vision.images import read_photo
from solscreen.vision.surroundings import view_of

_BESIDE, _ABOVE = 0.6, 0.25
"""The room around a vial, in its widths and its heights, where no neighbour is nearer."""


def find_stations(eye: FrameJudge, name: str, photograph: bytes) -> list[Box]:
    """A part of the picture for each vessel, in reading order."""
    if not isinstance(eye.backend, JudgesEach):
        backend = eye.backend.model.backend
        raise BadInput(f"The {backend} backend finds one vessel only. Add --backend default.")
    photo = read_photo(photograph)
    found = [verdict.box for verdict in eye.judge_vessels(name, photograph) if verdict.box]
    return [_room_for(found[n], found, photo.width, photo.height) for n in reading_order(found)]


def _room_for(box: Box, vials: Sequence[Box], width: int, height: int) -> Box:
    x0, y0, x1, y1 = box
    beside, above = round(_BESIDE * (x1 - x0)), round(_ABOVE * (y1 - y0))
    left, right = max(0, x0 - beside), min(width, x1 + beside)
    top, bottom = max(0, y0 - above), min(height, y1 + above)
    for other in vials:
        across, down = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
        if y0 <= down <= y1:
            left = max(left, (other[2] + x0) // 2) if across < x0 else left
            right = min(right, (x1 + other[0]) // 2) if across > x1 else right
        elif other[0] < right and other[2] > left:
            top = max(top, (other[3] + y0) // 2) if down < y0 else top
            bottom = min(bottom, (y1 + other[1]) // 2) if down > y1 else bottom
    return min(left, x0), min(top, y0), max(right, x1), max(bottom, y1)


def save_numbered(state_dir: Path, photograph: bytes, regions: Sequence[Box]) -> Path:
    drawn = list(vessels_numbered(photograph, regions).values()) or [read_photo(photograph).pixels]
    Image.fromarray(drawn[0]).save(file := io.BytesIO(), "JPEG", quality=90)
    write_atomically(picture := state_dir / "stations.jpg", file.getvalue())
    return picture


def listed(stations: Sequence[int]) -> str:
    return f"station{'s' * (len(stations) > 1)} {', '.join(map(str, stations))}"


def trial_dose_ml(protocol: TitrationSettings) -> float:
    return min(2 * protocol.first_ml, protocol.capacity_ml / 2)


class PairingCheck:
    """Doses an empty vial in each station in turn, and sees which of them gets wet."""

    def __init__(
        self,
        home: Home,
        config: BenchConfig,
        bench: Bench,
        protocol: TitrationSettings,
        eye: FrameJudge,
    ) -> None:
        self._home, self._config, self._bench, self._eye = home, config, bench, eye
        self._ml, self._settle_s = trial_dose_ml(protocol), protocol.settle_s
        self._folder = home.bench_dir(config.name)

    def go(self, doing: Callable[[str], None]) -> Finding:
        """It ends at the first dose that goes astray."""
        stations = list(self._bench.stations)
        try:
            solvents = [self._solvent_for(station) for station in stations]
            if fault := self._not_empty(self._bench.camera.capture()):
                return Finding("stations", False, f"Nothing was dosed. {fault}")
            with pairing_file(self._folder).edit() as pairing:
                pairing.stations.clear()
            with pumping_elsewhere(self._home, self._config, self._bench):
                for station, solvent in zip(stations, solvents, strict=True):
                    doing(f"Dosing station {station} of {len(stations)}")
                    if fault := self._try(station, solvent):
                        return Finding("stations", False, fault)
        except DeviceError as error:
            return Finding("stations", False, str(error))
        return Finding("stations", True, "each dose arrived in its own station")

    def _solvent_for(self, station: int) -> str:
        faults = []
        for solvent in self._bench.pump.solvents or ["solvent"]:
            try:
                self._bench.check_supply(solvent, self._ml * len(self._bench.stations), station)
                return solvent
            except DeviceError as error:
                faults.append(error)
        raise faults[0]

    def _not_empty(self, photograph: bytes) -> str | None:
        for station in self._bench.stations:
            verdict = self._judge(photograph, station)
            if verdict.state is State.UNUSABLE:
                return (
                    f"Station {station} cannot be seen: {verdict.reason}. {self._see(photograph)}"
                )
            if _is_wet(verdict):
                blind = verdict.level is None and self._eye.backend.model.backend != "default"
                advice = " If it is, add --backend default, which sees the level." * blind
                return f"The vial in station {station} does not look empty and dry.{advice}"
        return None

    def _try(self, station: int, solvent: str) -> str | None:
        bench = self._bench
        assert bench.needle
        bench.needle.move_to_station(station)
        bench.pump.select(solvent)
        dose_outside_run(bench, self._ml)
        bench.lift_needle()
        bench.clock.sleep(self._settle_s)
        verdict = self._judge(photograph := bench.camera.capture(), station)
        if fault := self._astray(photograph, station, verdict):
            return f"{fault} {self._see(photograph)}"
        view = view_of(read_photo(photograph), verdict.box)
        with pairing_file(self._folder).edit() as pairing:
            pairing.stations[station] = Paired(set_up=set_up_of(self._config, station), view=view)
        return None

    def _astray(self, photograph: bytes, station: int, verdict: Verdict) -> str | None:
        """A vial that only looks less dry will do if no other shows liquid."""
        if _shows_liquid(verdict):
            return None
        later = (each for each in self._bench.stations if each > station)
        if wet := next(
            (each for each in later if _shows_liquid(self._judge(photograph, each))), None
        ):
            return (
                f"The dose for station {station} went into the vial that the picture numbers "
                f"{wet}. Put the needle's places, or the pump's lines, in the picture's order."
            )
        if _is_wet(verdict):
            return None
        return (
            f"The dose for station {station} was not seen to arrive. Look for a spill, a dry line, "
            "or a vial that has had two doses."
        )

    def _judge(self, photograph: bytes, station: int) -> Verdict:
        name = f"a check of {self._config.name}, station {station}"
        return self._eye.judge_file(name, [photograph], self._bench.stations[station])

    def _see(self, photograph: bytes) -> str:
        regions = list(self._bench.stations.values())
        return f"See {save_numbered(self._folder, photograph, regions)}"


def _shows_liquid(verdict: Verdict) -> bool:
    return _is_wet(verdict) and (verdict.level is not None or verdict.state is State.DISSOLVED)


def _is_wet(verdict: Verdict) -> bool:
    return verdict.state is not State.UNUSABLE and not is_dry(verdict.level, verdict.reason)
