"""Where things lie in the plot of verdicts against volume, in percent of its width and height."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from solscreen.titration.result import Result
from solscreen.titration.verdict import State
from solscreen_db.corrections import StoredFrame

_WITHOUT_A_SCORE = {State.DISSOLVED: 1.0, State.UNDISSOLVED: 0.0, State.UNSURE: 0.5}
_MOST_TICKS = 6


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    frame: StoredFrame


@dataclass(frozen=True)
class Plot:
    start_ml: float
    end_ml: float
    ticks: list[float]
    points: list[Point]

    def x(self, ml: float) -> float:
        return round(100 * (ml - self.start_ml) / (self.end_ml - self.start_ml), 2)

    def band(self, result: Result) -> tuple[float, float]:
        """Its start and width. A missing bound reaches the edge."""
        start = self.x(result.last_undissolved_ml or self.start_ml)
        return start, round(self.x(result.first_clear_ml or self.end_ml) - start, 2)


def plot_of(volumes_ml: Sequence[float], frames: Sequence[StoredFrame]) -> Plot:
    margin_ml = 0.08 * volumes_ml[-1]
    start_ml, end_ml = max(0.0, volumes_ml[0] - margin_ml), volumes_ml[-1] + margin_ml
    least_gap = (end_ml - start_ml) / _MOST_TICKS
    power = 10 ** math.floor(math.log10(least_gap))
    gap = next(n * power for n in (1, 2, 5, 10) if n * power >= least_gap)
    ticks = [index * gap for index in range(math.ceil(start_ml / gap), int(end_ml / gap) + 1)]
    plot = Plot(start_ml, end_ml, ticks, [])
    for frame in frames:
        if frame.state is not State.UNUSABLE:
            p = _WITHOUT_A_SCORE[frame.state] if frame.p_dissolved is None else frame.p_dissolved
            x = plot.x(volumes_ml[frame.step - 1])
            plot.points.append(Point(x, round(95 - 90 * p, 2), frame))
    return plot
