"""A bench that plays back a recorded titration: one photograph for each dose."""

from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from solscreen.bench.bench import Bench
from solscreen.bench.clock import VirtualClock
from solscreen.bench.devices import DeviceError, Stroke
from solscreen.errors import BadInput
from solscreen.tables import Row, read_table
from solscreen.titration.protocol import RecordedStep

TABLE = "recording.csv"
MAX_FRAMES = 1000


@dataclass(frozen=True)
class Recording:
    images: list[Path]
    steps: list[RecordedStep]


def read_recording(folder: Path) -> Recording:
    if not (folder / TABLE).is_file():
        raise BadInput(f"{folder} is not a folder with a {TABLE} in it.")
    rows = read_table(folder / TABLE, required=["image", "volume_ml"])
    if not 0 < len(rows) <= MAX_FRAMES:
        raise BadInput(f"{folder / TABLE} must have 1 to {MAX_FRAMES} rows, not {len(rows)}.")
    images, steps = [], []
    volume_ml, elapsed_s = 0.0, None
    for row in rows:
        images.append(_image(folder, row))
        if (next_ml := round(row.number("volume_ml"), 6)) <= volume_ml:
            raise BadInput(
                f"{row.place}: volume_ml is the total so far and must rise, but {next_ml:g} "
                f"follows {volume_ml:g}."
            )
        next_s = row.number("elapsed_s") if row["elapsed_s"] else None
        hold_s = 0.0 if next_s is None or elapsed_s is None else next_s - elapsed_s
        if hold_s < 0:
            raise BadInput(f"{row.place}: elapsed_s falls from {elapsed_s:g} to {next_s:g}.")
        steps.append(RecordedStep(volume_ml=next_ml, hold_s=hold_s))
        volume_ml, elapsed_s = next_ml, next_s
    return Recording(images, steps)


def _image(folder: Path, row: Row) -> Path:
    image = folder / PureWindowsPath(row["image"]).as_posix()  # Takes either kind of slash.
    if not image.is_file():
        raise BadInput(f"{row.place}: the photograph {row['image']!r} is missing.")
    return image.resolve()


class Player:
    """Pump, stirrer and camera in one: each dose turns to the next photograph."""

    solvents = None
    smallest_ml = 0.0

    def __init__(self, images: list[Path], doses_done: int) -> None:
        self._images = images
        self._doses = doses_done

    def ready(self, ml: float) -> Stroke:
        return Stroke(ml)

    def deliver(self, stroke: Stroke) -> float:
        self._doses += 1
        return stroke.ml

    def delivered(self, stroke: Stroke) -> float:
        return self.deliver(stroke)

    def capture(self) -> bytes:
        try:
            return self._images[self._doses - 1].read_bytes()
        except OSError as error:
            raise DeviceError(f"Cannot read {error.filename}: {error.strerror}.") from error

    def check(self) -> str:
        return f"a recording of {len(self._images)} photographs"

    def _nothing_moves(self, *_: object) -> None:
        pass

    select = stop = start_stirring = stop_stirring = close = _nothing_moves


def replay_bench(images: list[Path], doses_done: int) -> Bench:
    player = Player(images, doses_done)
    return Bench(VirtualClock(), pump=player, stirrer=player, camera=player)
