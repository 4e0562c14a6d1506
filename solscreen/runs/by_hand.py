"""What a chemist may do to her run in place of answering the prompt with this `number`.

The run is paused meanwhile. What is due then follows from its history, as after any pause.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from solscreen.runs import amending, service
from solscreen.titration.verdict import State
from solscreen.validation import validated
from solscreen_db import guidance
from solscreen_db.corrections import StoredFrame
from solscreen_db.journal import Journal
from solscreen_db.runs import NotWaiting
from solscreen_db.store import Store

WRONG_PICTURE = "It was the wrong picture."
SENT_BEFORE = "That photograph has been sent before, so it does not count. Take a new one."
OF_ANOTHER_VIAL = (
    "That photograph was sent for another vial, so it does not count. Take a new one. If it is the "
    "wrong picture there, discard it there."
)


def may_retake(store: Store, frame: StoredFrame) -> bool:
    """Until solvent is added, or she has judged the vial by eye."""
    if frame.discarded or frame.state is State.UNUSABLE:
        return False
    steps = Journal(store, frame.run_id).history.steps
    return frame.step == len(steps) and not steps[-1].has_word


def retake(store: Store, frame: StoredFrame, number: int, by: str) -> None:
    try:
        with _paused_at(store, frame.run_id, number):
            amending.discard(store, [frame], WRONG_PICTURE, by)
            decline_dose(store, frame.run_id)
    finally:
        service.resume(store, frame.run_id)


def change_mass(store: Store, run_id: str, mass_mg: float, by: str) -> None:
    """The question is then put again, with the new mass."""
    changes = validated(amending.Changes, {"mass_mg": mass_mg, "reason": "Put right at the start."})
    if amending.amend(store, run_id, changes, by):
        service.pause(store, run_id)
        service.resume(store, run_id)


def end_before_dose(store: Store, run_id: str, number: int) -> None:
    try:
        with _paused_at(store, run_id, number):
            decline_dose(store, run_id)
    finally:
        service.cancel(store, run_id)


def decline_dose(store: Store, run_id: str) -> None:
    """Any that she was asked for has not gone in. Needs the run's lock."""
    journal = Journal(store, run_id)
    if dose := journal.in_doubt:
        journal.settle_dose(dose, 0.0, by="operator")


@contextmanager
def _paused_at(store: Store, run_id: str, number: int) -> Iterator[None]:
    service.pause(store, run_id)
    with store.locks.run(run_id):
        [prompt] = guidance.latest_prompts(store, run_id, 1)
        if prompt.number != number or prompt.answer is not None:
            raise NotWaiting(f"Run {run_id} has moved on.")
        yield
