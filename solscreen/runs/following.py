"""Keeps an attendant informed of a run that a worker carries out."""

import time

from solscreen.runs import queue, service
from solscreen.runs.operator_ui import OperatorUI
from solscreen.runs.rigs import remote
from solscreen.runs.slips import TypedAnswers
from solscreen.titration.questions import Question, Topic
from solscreen.titration.status import FINAL, Status
from solscreen_db import jobs, runs
from solscreen_db.journal import Journal
from solscreen_db.records import QuestionRecord, RunRecord, read_run
from solscreen_db.store import Store

_POLL_S = 0.5


def follow(store: Store, run_id: str, operator: OperatorUI) -> None:
    """Until the run ends or needs more than the attendant can give.

    Ctrl-C stops the bench, as it would if the run were in this process.
    """
    try:
        _Follower(store, run_id, operator).go()
    except BaseException as error:
        if not isinstance(error, Exception):
            started = runs.find(store, run_id).started_at
            (service.pause if started else service.cancel)(store, run_id)
        raise


class _Follower:
    def __init__(self, store: Store, run_id: str, operator: OperatorUI) -> None:
        self._store = store
        self._run_id = run_id
        self._operator = operator
        self._steps_shown = sum(bool(step.state) for step in read_run(store, run_id).steps)
        self._question_shown: int | None = None
        self._told: str | None = None
        self._typed = TypedAnswers(store, run_id, operator)

    def go(self) -> None:
        while True:
            run = read_run(self._store, self._run_id)
            self._show_steps(run)
            if run.status in FINAL or (run.status == Status.INTERRUPTED and not run.will_resume):
                return
            if run.question is None:
                self._show_progress(run)
                time.sleep(_POLL_S)
            elif self._operator.at_hand:
                self._put_question(run.question)
            else:
                return

    def _show_steps(self, run: RunRecord) -> None:
        states = [step.state for step in run.steps if step.state]
        if len(states) > self._steps_shown:
            steps = Journal(self._store, run.id).history.steps
            for index in range(self._steps_shown, len(states)):
                self._operator.step_done(index + 1, steps[index], states[index])
            self._steps_shown = len(states)

    def _show_progress(self, run: RunRecord) -> None:
        delay = None
        if run.status != Status.RUNNING and not remote.has_worker(self._store, run.bench):
            delay = f"It will go on once {run.bench} has a worker."
        elif run.status == Status.QUEUED and (job := jobs.of(self._store, run.id)):
            delay = queue.obstacle(self._store, job)
        if delay and delay != self._told:
            self._operator.tell(delay)
        self._told = delay
        self._operator.doing(f"{run.status.capitalize()} on {run.bench}")

    def _put_question(self, asked: QuestionRecord) -> None:
        choices = tuple(asked.choices)
        question = Question(Topic(asked.topic), asked.text, choices, asked.unit, asked.most)
        if asked.number != self._question_shown:
            self._question_shown = asked.number
            self._operator.show(question)
        if (typed := self._operator.reply(_POLL_S)) is not None:
            self._typed.take(asked.number, question, typed)
