"""A slip in a volume gives a wrong bound, so every door queries one that is unlikely."""

import math
from contextlib import suppress
from dataclasses import replace

from solscreen.errors import BadInput
from solscreen.runs.operator_ui import OperatorUI
from solscreen.titration.questions import DONE, Question, Topic
from solscreen_db import runs
from solscreen_db.journal import Journal
from solscreen_db.store import Store


def typed_ml(typed: str) -> float | None:
    with suppress(BadInput):
        return float(Question(Topic.DOSE, "", unit="mL", most=math.inf).read(typed))
    return None


def likely_slip(store: Store, run_id: str, ml: float, *, in_doubt: bool) -> str | None:
    """In words, for the run's open dose. Any small part of one `in_doubt` may have gone in."""
    journal = Journal(store, run_id)
    if not (ml and (dose := journal.in_doubt)):
        return None
    total_ml = journal.history.volume_ml + ml
    if total_ml > (capacity_ml := runs.find(store, run_id).vial.capacity_ml):
        return f"That would make {total_ml:g} mL in a vial of {capacity_ml:g} mL."
    if ml > 2 * dose.requested_ml or (not in_doubt and ml < dose.requested_ml / 2):
        return f"You typed {ml:g} mL, and {dose.requested_ml:g} mL was asked for."
    return None


class TypedAnswers:
    """Stores what is typed at a terminal. An unlikely volume counts once it is typed again."""

    def __init__(self, store: Store, run_id: str, operator: OperatorUI) -> None:
        self._store, self._run_id, self._operator = store, run_id, operator
        self._queried: tuple[int, str] | None = None

    def take(self, number: int, question: Question, typed: str) -> None:
        try:
            answer = question.read(typed)
            if self._queried != (number, answer) and (slip := self._slip(question, answer)):
                self._queried = number, answer
                text = f"{slip} Nothing is recorded yet. Correct it, or type it again to confirm."
                self._operator.show(replace(question, text=text))
            else:
                runs.answer(self._store, self._run_id, answer, number=number)
        except runs.NotWaiting as error:
            self._operator.tell(str(error))
        except BadInput as error:
            self._operator.tell(str(error))
            self._operator.show(question)

    def _slip(self, question: Question, answer: str) -> str | None:
        if question.topic is not Topic.DOSE or not (ml := typed_ml(answer)):
            return None
        return likely_slip(self._store, self._run_id, ml, in_doubt=DONE not in question.choices)
