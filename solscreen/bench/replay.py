"""A bench that plays back a recorded titration: one photograph, or frame of a video, a dose."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from solscreen.bench.bench import Bench
from solscreen.bench.clock import VirtualClock
from solscreen.bench.devices import DeviceError, Stroke
from solscreen.bench.video import Video, is_video
from solscreen.errors import BadInput
from solscreen.tables import Row, read_table
from solscreen.titration.protocol import RecordedStep

TABLE = "recording.csv"
MAX_FRAMES = 1000
_BEFORE_DOSE_S = 2.0
"""A frame that caught the next dose would credit its solvent to this one."""


@dataclass(frozen=True)
class Recording:
    images: list[Path]
    """A file for each step."""
    steps: list[RecordedStep]
    times_s: list[float] = field(default_factory=list)
    """If the file is a video, the moment that shows each step."""


def read_recording(folder: Path) -> Recording:
    if not (folder / TABLE).is_file():
        raise BadInput(f"{folder} is not a folder with a {TABLE} beside photographs or a video.")
    rows = read_table(folder / TABLE, required=["volume_ml"])
    if not 0 < len(rows) <= MAX_FRAMES:
        raise BadInput(f"{folder / TABLE} must have 1 to {MAX_FRAMES} rows, not {len(rows)}.")
    if "image" in rows[0].cells:
        return Recording([row.file("image") for row in rows], _steps(rows, _holds_s(rows)))
    if "dosed_s" in rows[0].cells:
        return _filmed(_the_video(folder), rows)
    raise BadInput(
        f"{folder / TABLE} needs the column image, for photographs. For a video it needs dosed_s: "
        "the second of the video at which each dose begins."
    )


def _steps(rows: Sequence[Row], holds_s: Sequence[float]) -> list[RecordedStep]:
    steps, volume_ml = [], 0.0
    for row, hold_s in zip(rows, holds_s, strict=True):
        if (next_ml := round(row.number("volume_ml"), 6)) <= volume_ml:
            raise BadInput(
                f"{row.place}: volume_ml is the total so far and must rise, but {next_ml:g} "
                f"follows {volume_ml:g}."
            )
        steps.append(RecordedStep(volume_ml=next_ml, hold_s=hold_s))
        volume_ml = next_ml
    return steps


def _holds_s(rows: Sequence[Row]) -> list[float]:
    holds_s, elapsed_s = [], None
    for row in rows:
        next_s = row.number("elapsed_s") if row["elapsed_s"] else None
        holds_s.append(0.0 if next_s is None or elapsed_s is None else next_s - elapsed_s)
        if holds_s[-1] < 0:
            raise BadInput(f"{row.place}: elapsed_s falls from {elapsed_s:g} to {next_s:g}.")
        elapsed_s = next_s
    return holds_s


def _the_video(folder: Path) -> Path:
    videos = [file for file in folder.iterdir() if is_video(file) and file.name[0] != "."]
    if len(videos) != 1:
        raise BadInput(f"{folder} must hold one video, not {len(videos)}.")
    return videos[0].resolve()


def _filmed(file: Path, rows: Sequence[Row]) -> Recording:
    """Each step is seen at its end, when its solid has had longest to dissolve."""
    try:
        video = Video(file)
    except BadInput as error:
        raise BadInput(f"{file}: {error}.") from error
    doses_s: list[float] = []
    for row in rows:
        if not 0 <= (dosed_s := row.number("dosed_s")) < video.length_s:
            raise BadInput(
                f"{row.place}: dosed_s is {dosed_s:g}, and the video lasts {video.length_s:g} s."
            )
        if doses_s and dosed_s <= doses_s[-1]:
            raise BadInput(
                f"{row.place}: dosed_s must rise, but {dosed_s:g} follows {doses_s[-1]:g}."
            )
        doses_s.append(dosed_s)
    gaps_s = [end - start for start, end in pairwise([*doses_s, video.length_s])]
    holds_s = [round(max(gap_s / 2, gap_s - _BEFORE_DOSE_S), 3) for gap_s in gaps_s]
    times_s = [dosed_s + hold_s for dosed_s, hold_s in zip(doses_s, holds_s, strict=True)]
    if video.frame_at(times_s[-1]) is None:
        raise BadInput(f"{file} is damaged or cut short before {times_s[-1]:g} s.")
    return Recording([file] * len(rows), _steps(rows, holds_s), times_s)


class Player:
    """Pump, stirrer and camera in one: each dose turns to the next photograph."""

    solvents = None
    smallest_ml = 0.0

    def __init__(self, images: list[Path], doses_done: int, times_s: Sequence[float]) -> None:
        self._images = images
        self._times_s = times_s
        self._doses = doses_done

    def ready(self, ml: float) -> Stroke:
        return Stroke(ml)

    def deliver(self, stroke: Stroke) -> float:
        self._doses += 1
        return stroke.ml

    def delivered(self, stroke: Stroke) -> float:
        return self.deliver(stroke)

    def capture(self) -> bytes:
        file = self._images[self._doses - 1]
        try:
            if not self._times_s:
                return file.read_bytes()
            if frame := Video(file).frame_at(self._times_s[self._doses - 1]):
                return frame
            raise BadInput("the video is cut short")
        except BadInput as error:
            raise DeviceError(f"Cannot read {file}: {error}.") from error
        except OSError as error:
            raise DeviceError(f"Cannot read {error.filename}: {error.strerror}.") from error

    def check(self) -> str:
        return f"a recording of {len(self._images)} photographs"

    def _nothing_moves(self, *_: object) -> None:
        pass

    select = stop = start_stirring = stop_stirring = close = _nothing_moves


def replay_bench(images: list[Path], doses_done: int, times_s: Sequence[float] = ()) -> Bench:
    player = Player(images, doses_done, times_s)
    return Bench(VirtualClock(), pump=player, stirrer=player, camera=player)
