"""One wait for the whole row. Every vial is told how long it really lasted."""

from dataclasses import dataclass

from solscreen.runs.reporting.report import Report
from solscreen.runs.row.row import Row
from solscreen_db.browser_tables import RowEntry
from solscreen_db.tables import now

_WORTH_WAITING = 1.5
"""A wait is drawn out by up to this factor, if that saves a vial a round."""
_PROMPT_S = 30.0
"""Later than this, she may have stopped stirring well before she says so."""


@dataclass(frozen=True)
class Countdown:
    number: int
    seconds: float
    gone_s: float

    @property
    def left_s(self) -> float:
        return max(0.0, self.seconds - self.gone_s)

    @property
    def is_long_over(self) -> bool:
        return self.gone_s > self.seconds + _PROMPT_S


def wait_s(row: Row) -> float:
    """Long enough for the vials that were just dosed. A longer wait is spread over rounds."""
    asked = [(vial.action.asked["seconds"], vial.unseen_ml) for vial in row.due("stir")]
    least_s = max((s for s, ml in asked if ml), default=min(s for s, _ in asked))
    return float(max(s for s, _ in asked if s <= _WORTH_WAITING * least_s))


def start(row: Row) -> None:
    row.note("countdown", row.due("stir"), seconds=wait_s(row))


def stirring(row: Row) -> Countdown | None:
    """Nobody knows when the stirring ended after a halt, so that wait is repeated."""
    entry = row.latest("countdown", "halt")
    return _countdown(entry) if entry and row.waiting_on(entry) else None


def settling(row: Row) -> Countdown | None:
    entry = row.latest("settling")
    return _countdown(entry) if entry and _countdown(entry).left_s else None


def stop(row: Row, seconds: float) -> None:
    vials = row.due("stir")
    row.note("settling", seconds=max(vial.action.asked["settle_s"] for vial in vials))
    stirred = Report(seconds=round(seconds, 2))
    for error in row.report([(vial, vial.action.number, stirred) for vial in vials]).values():
        raise error


def _countdown(entry: RowEntry) -> Countdown:
    seconds, gone_s = entry.facts["seconds"], (now() - entry.made_at).total_seconds()
    # A clock that was set back says nothing of how long she stirred, and must not hold her up.
    if gone_s < 0:
        gone_s = seconds if entry.kind == "settling" else 0.0
    return Countdown(entry.number, seconds, gone_s)
