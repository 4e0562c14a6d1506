"""Puts a question to the operator and waits, whether the answer comes by terminal or by SQL."""

import time
from collections.abc import Callable
from dataclasses import replace

from solscreen.bench.devices import Declined
from solscreen.runs import status
from solscreen.runs.halt import Halt
from solscreen.runs.operator_ui import OperatorUI
from solscreen.runs.rigs.station import Station
from solscreen.runs.slips import TypedAnswers
from solscreen.titration.evidence import ask_chemist
from solscreen.titration.questions import DONE, STOP, Question, Topic
from solscreen.titration.review import RAISED_BY_THE_HISTORY
from solscreen.titration.status import Status
from solscreen_db import guidance
from solscreen_db.journal import Journal
from solscreen_db.store import Store
from solscreen_db.tables import Prompt

JUDGE = "judge"
"""In place of a dose or a retake, the chemist will say what the vial shows."""

_POLL_S = 0.2


class NoOperator(Halt):
    """The run pauses with its question open."""


class Outdated(Exception):
    """The run was amended while a question was open, and what is due must be worked out again."""


class Prompter:
    def __init__(
        self,
        store: Store,
        run_id: str,
        journal: Journal,
        operator: OperatorUI,
        station: Station,
        patience_s: float,
    ) -> None:
        self._store = store
        self._run_id = run_id
        self._journal = journal
        self._operator = operator
        self._station = station
        self._patience_s = patience_s
        self.on_long_wait: Callable[[Question], None] = lambda question: None
        self.takes_word = False
        """Whether the chemist may judge the vial unasked."""
        self._last_number = 0
        self._typed = TypedAnswers(store, run_id, operator)

    def tell(self, text: str) -> None:
        self._operator.tell(text)

    def answer_left(self, topic: Topic) -> str | None:
        return self._journal.take_answer_left(topic)

    def offer(self, question: Question) -> str:
        steps = self._journal.history.steps
        may_judge = self.takes_word and bool(steps and steps[-1].sights)
        choices = (*question.choices, *[JUDGE] * may_judge, STOP)
        answer = self.ask(replace(question, choices=choices))
        if answer == JUDGE:
            self.ask(ask_chemist(f"Add nothing: this is about {steps[-1].volume_ml:g} mL."))
        if answer in (JUDGE, STOP):
            raise Declined
        return answer

    def upload(self, question: Question) -> bytes:
        while True:
            self.offer(question)
            if photograph := guidance.uploaded(self._store, self._run_id, self._last_number):
                return photograph

    def ask(self, question: Question, *, afresh: bool = False, keeps_turn: bool = False) -> str:
        """With `afresh`, an answer that came while the run was paused does not count.

        With `keeps_turn`, the other vials of a rack wait for it too.
        """
        prompt = self._journal.ask(question, afresh=afresh)
        self._last_number = prompt.number
        if (answer := self._journal.take_answer(prompt)) is not None:
            return answer
        if not self._operator.at_hand:
            raise NoOperator(question.text)
        status.move(self._store, self._run_id, Status.WAITING)
        self._operator.show(question)
        with self._station.away(keeps_turn=keeps_turn):
            answer = self._wait(prompt, question)
            status.move(self._store, self._run_id, Status.RUNNING)
        if answer is None:
            self._operator.tell("The run has been amended, so that no longer holds.")
            raise Outdated
        return answer

    def _wait(self, prompt: Prompt, question: Question) -> str | None:
        """None if an amendment has overtaken the question."""
        asks_for_dose = question.topic is Topic.DOSE and DONE in question.choices
        may_lapse = asks_for_dose or question.topic in RAISED_BY_THE_HISTORY
        deadline: float | None = time.monotonic() + self._patience_s
        while (answer := self._journal.take_answer(prompt)) is None:
            self._station.check()
            if may_lapse and self._journal.is_outdated():
                return None
            if deadline is not None and time.monotonic() >= deadline:
                deadline = None
                self.on_long_wait(question)
            if not self._operator.at_hand:
                raise NoOperator(question.text)
            if (typed := self._operator.reply(_POLL_S)) is not None:
                self._typed.take(prompt.number, question, typed)
        return answer
