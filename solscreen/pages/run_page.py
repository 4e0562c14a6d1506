"""One run, as a page of the server or as a report that stands alone."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from solscreen.pages.pictures import View, picture
from solscreen.pages.plot import fall_of, plot_of
from solscreen.pages.rendering import data_uri, render
from solscreen.runs.methods import result_of
from solscreen.runs.review.reviewed import deciding_frame, labelled_state, reviewed_result
from solscreen.titration.forecast import time_left_s
from solscreen.titration.history import Step
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import YES, Topic
from solscreen.titration.status import FINAL
from solscreen.titration.verdict import State
from solscreen_db import runs
from solscreen_db.corrections import StoredFrame, stored_frames
from solscreen_db.journal import Journal
from solscreen_db.records import StepRecord, read_run
from solscreen_db.store import Store
from solscreen_db.tables import now


@dataclass(frozen=True)
class FilmStep:
    number: int
    record: StepRecord
    frames: list[StoredFrame]
    chemist: State | None
    """What the chemist said of it at the bench."""

    @property
    def frame(self) -> StoredFrame:
        return deciding_frame(self.frames)


def run_report(store: Store, id_or_start: str) -> str:
    return render("run.html", standalone=True, **run_values(store, id_or_start, embedded_picture))


def embedded_picture(frame: StoredFrame, view: View) -> str:
    return data_uri(picture(frame, view), "image/jpeg")


def run_values(
    store: Store, id_or_start: str, picture_url: Callable[[StoredFrame, View], str]
) -> dict[str, Any]:
    """What `run.html` needs."""
    # A run that is under way grows between these reads, so each holds at least what the last did.
    row = runs.find(store, id_or_start)
    frames = stored_frames(store, row.id)
    steps = Journal(store, row.id).history.steps
    run = read_run(store, row.id)
    film = [
        FilmStep(number, record, [f for f in frames if f.step == number], _chemists_view(step))
        for number, (record, step) in enumerate(zip(run.steps, steps, strict=False), 1)
    ]
    labelled = sum(frame.correction is not None for frame in frames)
    ended, protocol = run.status in FINAL, TitrationSettings.model_validate(run.protocol)
    return {
        "run": run,
        "ended": ended,
        "result": run.result if ended else result_of(row, steps),
        "protocol": protocol,
        "likely_left_s": None if ended else time_left_s(protocol, run.mass_mg, steps),
        "film": film,
        "labelled": labelled,
        "against_chemist": [step.number for step in film if _contradicts_chemist(step)],
        "reviewed": reviewed_result(row, steps, frames) if labelled else None,
        "plot": plot_of([step.volume_ml for step in steps], frames) if frames else None,
        "fall": fall_of(protocol, run.mass_mg, steps),
        "models": list(dict.fromkeys(frame.model_id for frame in frames)),
        "picture_url": picture_url,
        "written_at": now(),
        "written_by": version("solscreen"),
    }


def _contradicts_chemist(step: FilmStep) -> bool:
    label = labelled_state(deciding_frame(step.frames)) if step.frames else None
    return bool(step.chemist and label and label is not step.chemist)


def _chemists_view(step: Step) -> State | None:
    if answer := step.answer(Topic.END_POINT):
        return State.DISSOLVED if answer.text == YES else State.UNDISSOLVED
    return None
