"""From the files and folders that `classify` is given to the photographs that it judges."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from solscreen.bench.video import Video, is_video
from solscreen.errors import BadInput
from solscreen.vision.datasets import photographs_in
from solscreen.vision.images import MAX_BYTES

MOST_FRAMES = 5000
_SOUND_RUNS_ON_S = 2.0
"""A video's stated length may be that of its sound."""


@dataclass(frozen=True)
class Shot:
    file: Path
    photographs: Sequence[bytes] = ()
    time_s: float | None = None
    fault: str | None = None
    """Why there are no photographs."""

    @property
    def name(self) -> str:
        moment = "" if self.time_s is None else f" at {self.time_s:g} s"
        return typer.format_filename(self.file) + moment

    @property
    def stem(self) -> str:
        return self.file.stem + ("" if self.time_s is None else f"-{self.time_s:g}s")


def require_files(files: Sequence[Path]) -> None:
    # Path.is_file raises on a name too long.
    if missing := [str(file) for file in files if not os.path.isfile(file)]:  # noqa: PTH113
        raise BadInput(f"There is no such file: {', '.join(missing)}.")


def files_in(given: Sequence[Path], drawn: Path | None) -> list[Path]:
    """A folder stands for its photographs, but for those in `drawn`, a folder within it."""
    files = []
    for path in given:
        if not os.path.isdir(path):  # noqa: PTH112
            files.append(path)
            continue
        inside = photographs_in(path)
        if drawn and path.resolve() in drawn.resolve().parents:
            inside = [file for file in inside if drawn.resolve() not in file.resolve().parents]
        if not inside:
            raise BadInput(f"{path} holds no photograph. To judge a video, name its file.")
        files += sorted(inside, key=_as_people_count)
    return files


def _as_people_count(file: Path) -> list[str | int]:
    """So that 2.jpg comes before 10.jpg."""
    parts = re.split(r"([0-9]+)", file.as_posix().casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def check_interval(files: Sequence[Path], every_s: float) -> None:
    if not 0 < every_s < math.inf:
        raise BadInput("--every-s must be a number of seconds above 0.")
    for file in filter(is_video, files):
        try:
            length_s = Video(file).length_s
        except BadInput:
            continue  # Its verdict will say why.
        if length_s / every_s > MOST_FRAMES:
            raise BadInput(
                f"{file} lasts {length_s:g} s, and at most {MOST_FRAMES} frames of a video are "
                f"judged. Give --every-s {math.ceil(10 * length_s / MOST_FRAMES) / 10:g} or more."
            )


def shots_of(file: Path, checked: Path | None, every_s: float) -> Iterator[Shot]:
    try:
        if is_video(file):
            yield from _frames(file, every_s)
        else:
            yield Shot(file, [read_file(each) for each in (file, checked) if each])
    except BadInput as error:
        yield Shot(file, fault=str(error))


def _frames(file: Path, every_s: float) -> Iterator[Shot]:
    video = Video(file)
    for number in range(math.ceil(round(video.length_s / every_s, 6)) or 1):
        time_s = round(number * every_s, 3)
        if not (frame := video.frame_at(time_s)):
            if not number or time_s < video.length_s - _SOUND_RUNS_ON_S:
                yield Shot(file, time_s=time_s, fault="the video is damaged or cut short")
            return
        yield Shot(file, [frame], time_s)


def read_file(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise BadInput(f"the file is over the limit of {MAX_BYTES // 10**6} MB")
        return file.read_bytes()
    except OSError as error:
        raise BadInput(f"the file cannot be read ({error.strerror})") from error
