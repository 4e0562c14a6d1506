"""`next` and `report`. An open run is only rows, and any process can take its next step.

An action is stored before the caller learns of it, and a report before anything follows from it.
"""

from solscreen.runs import status
from solscreen.runs.execution.frame_judge import image_files
from solscreen.runs.reporting.progress import Progress, is_overdue
from solscreen.runs.reporting.report import BadReport, Report
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.titration.protocol import SOLID_MG_ML
from solscreen.titration.status import FINAL, Status
from solscreen_db import actions, frames, guidance, runs
from solscreen_db.locks import Busy
from solscreen_db.runs import NotWaiting
from solscreen_db.store import Store
from solscreen_db.tables import Action, Run

_WAIT_S = 120.0
"""For the same report, sent twice at once, to be judged."""


def next_action(store: Store, run: Run) -> Action:
    """Asking again gives the same one, unless a dose is so long overdue that it is in doubt."""
    _check_is_reported(run)
    if (latest := actions.latest(store, run.id)) and _still_stands(store, run, latest):
        return latest
    with store.locks.run(run.id, wait_s=_WAIT_S):
        progress = Progress(store, runs.find(store, run.id))
        if progress.latest and _still_stands(store, progress.run, progress.latest):
            return progress.latest
        return _advance(progress)


def report(store: Store, run: Run, number: int, done: Report) -> Action:
    """Returns the next action. The same report again changes nothing, and gets the same one."""
    _check_is_reported(run)
    with store.locks.run(run.id, wait_s=_WAIT_S):
        progress = Progress(store, runs.find(store, run.id))
        action = _action_numbered(progress, number)
        reported = done.on(action)
        if action.reported is None:
            _accept(progress, action, done, reported)
        elif action.reported != reported:
            said = ", ".join(f"{k} {v}" for k, v in action.reported.items() if k != "image")
            raise NotWaiting(
                f"Action {number} was reported before, as {said or 'another image'}. That stands."
            )
        if following := progress.following(action):
            _refuse_if_halted(store, progress.run, following)
            return following
        return _advance(progress, action)


def _action_numbered(progress: Progress, number: int) -> Action:
    if not 1 <= number <= len(progress.actions):
        raise NotWaiting(f"Action {number} has not been handed out. Ask for the next one.")
    if (action := progress.actions[number - 1]).kind == "finish":
        raise NotWaiting(f"Run {action.run_id} has ended, and takes no report.")
    return action


def _accept(progress: Progress, action: Action, done: Report, reported: dict[str, object]) -> None:
    store, run = progress.store, progress.run
    if not progress.awaits(action):
        raise NotWaiting(f"Action {action.number} is no longer due. Ask for the next one.")
    if action.kind == "ask":
        earlier = guidance.answer_to(store, run.id, action.asked["_prompt"])
        if earlier not in (None, reported["answer"]):
            raise NotWaiting(f"Somebody has answered that with {earlier}. Ask for the next action.")
    if done.ml is not None:
        total_ml = progress.journal.history.volume_ml + done.ml
        if total_ml + run.mass_mg / SOLID_MG_ML > run.vial.capacity_ml * 1.1:
            raise BadReport(
                "ml",
                f"that would make {total_ml:g} mL in a vial of {run.vial.capacity_ml:g} mL. Is it "
                "in µL? If the vial did overflow, cancel the run.",
            )
    for image in image_files(done.image or ()):
        frames.add_image(store, image)
    actions.note_report(store, action, reported)


def _advance(progress: Progress, reported: Action | None = None) -> Action:
    """What was done is booked even where nothing more may be handed out."""
    store = progress.store
    progress.book(reported or progress.latest)
    _refuse_if_halted(store, progress.run)
    action = progress.hand_out()
    to = Status.WAITING if action.kind == "ask" else Status.RUNNING
    if progress.run.status != to and action.kind != "finish":
        status.move(store, action.run_id, to)
    return action


def _still_stands(store: Store, run: Run, latest: Action) -> bool:
    if latest.kind == "finish":
        return True
    if latest.reported is not None or run.status in FINAL or is_overdue(run, latest):
        return False
    _refuse_if_halted(store, run)
    return latest.kind != "ask" or runs.question_in(store, run) is not None


def _refuse_if_halted(store: Store, run: Run, action: Action | None = None) -> None:
    """An action that has been done is only history, and may be told again."""
    if run.status in FINAL or (action and action.reported is not None):
        return
    booked = "All that was reported is recorded."
    if (stop := EmergencyStop(store.home, run.bench)).is_set:
        raise Busy(f"{stop.message} {booked}")
    if run.status == Status.INTERRUPTED or runs.requests_to(store, run.id)[1]:
        raise Busy(f"Run {run.id} is paused until it is resumed. {booked}")


def _check_is_reported(run: Run) -> None:
    if not run.reported_by:
        raise NotWaiting(
            f"solscreen itself drives {run.bench}, so run {run.id} hands out no actions. For your "
            "own robot, submit to the bench `external`."
        )
