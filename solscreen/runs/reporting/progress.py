"""The one loop, a step at a time: book the caller's last report, and work out what is due."""

from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from itertools import takewhile
from typing import Any

from solscreen.runs import status
from solscreen.runs.execution import dosing
from solscreen.runs.execution.procedure import Procedure
from solscreen.runs.reporting.photographs import Photographs
from solscreen.titration import actions as asks
from solscreen.titration.questions import CONTINUE, STOP, Question, Topic
from solscreen.titration.status import FINAL, Status
from solscreen_db import actions, guidance, runs
from solscreen_db.journal import Journal
from solscreen_db.store import Store
from solscreen_db.tables import Action, Run, now

_OFF_TARGET_C = 2.0
_KINDS = {
    asks.Dose: "dose",
    asks.Stir: "stir",
    asks.SetTemperature: "set_temperature",
    asks.Photograph: "photograph",
    Question: "ask",
}


def is_overdue(run: Run, action: Action) -> bool:
    """A caller that has been silent for this long may have dosed, and lost count."""
    silent_s = (now() - action.asked_at).total_seconds()
    return action.kind == "dose" and abs(silent_s) > run.protocol["long_gap_s"]


class Progress:
    """Needs the run's lock. Keys of an action that start with `_` are not for the caller."""

    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.run = store, run
        self.journal = Journal(store, run.id)
        self.actions = actions.of_run(store, run.id)
        self._doubt: Question | None = None

    @property
    def latest(self) -> Action | None:
        return self.actions[-1] if self.actions else None

    def awaits(self, action: Action) -> bool:
        """What went into the vial is worth knowing however late it is told."""
        in_doubt = self.journal.in_doubt
        if action.kind == "dose":
            return in_doubt is not None and in_doubt.number == action.asked["_dose"]
        return action is self.latest and self.run.status not in FINAL

    def following(self, action: Action) -> Action | None:
        """The answer that its report got."""
        if action.kind == "dose" and self.awaits(action):
            return None
        later = self.actions[action.number :]
        return next((a for a in later if not (a.kind == "ask" and "_dose" in a.asked)), None)

    def book(self, action: Action | None) -> None:
        """Safe to repeat, as it is after a crash."""
        if action and action.kind == "ask":
            self._book_answer(action)
        self._recall()
        if action is None or (reported := action.reported) is None:
            return
        if action.kind == "dose":
            self._book_dose(action, reported["ml"])
        elif action.kind == "photograph":
            self._doubt = self._photographs.book(action, self._celsius)
        elif action.kind == "set_temperature":
            self._doubt = _off_target(action.asked["celsius"], reported["celsius"])

    def hand_out(self) -> Action:
        if self.run.status not in FINAL:
            due = self._due()
            if not isinstance(due, asks.Finish):
                return self._add(_KINDS[type(due)], self._fields(due))
            never_dosed = self.journal.history.stopped and not self.journal.history.steps
            ending = (Status.CANCELLED, "It was cancelled.") if never_dosed else None
            status.end(self.store, self.run, *(ending or (Status.COMPLETED, due.why)))
        if self.latest and self.latest.kind == "finish":
            return self.latest
        return self._add("finish", {})

    def _due(self) -> asks.Action:
        journal, history = self.journal, self.journal.history
        if dose := journal.in_doubt:
            if any(each.asked.get("_dose") == dose.number for each in self.actions):
                return dosing.how_much(dose, history.volume_ml)
            return asks.Dose(dose.requested_ml, dose.liquid)  # Nobody was ever told of it.
        if self._doubt and not history.stopped:
            return self._doubt
        # A program's pauses need no question: the clock tells what may have evaporated.
        due = Procedure(self.run, journal, evaporates=self.run.reported_by == "person").due()
        return due if isinstance(due, asks.Finish | Question) else self._photographs.before(due)

    def _fields(self, due: asks.Action) -> dict[str, Any]:
        asked, journal = asdict(due), self.journal
        if isinstance(due, asks.Dose):
            intent = journal.in_doubt or journal.intend_dose(due.liquid, due.ml, 0.0, "")
            return {"liquid": due.liquid, "ml": due.ml, "_dose": intent.number}
        if isinstance(due, Question):
            asked["_prompt"] = journal.ask(due, afresh=True).number
            asked |= {"_dose": journal.in_doubt.number} if journal.in_doubt else {}
        return {name: value for name, value in asked.items() if name not in ("filmed", "view")}

    def _add(self, kind: str, asked: dict[str, Any]) -> Action:
        self.actions.append(
            actions.add(self.store, self.run.id, len(self.actions) + 1, kind, asked)
        )
        return self.actions[-1]

    def _book_dose(self, action: Action, ml: float) -> None:
        if (dose := self.journal.in_doubt) and self.awaits(action):
            self.journal.settle_dose(dose, ml, by=self.run.reported_by or "")
        if not ml:
            text = "Nothing went in. Put that right and continue, or stop with the bounds so far."
            self._doubt = Question(Topic.DEVICE, text, (CONTINUE, STOP))

    def _book_answer(self, action: Action) -> None:
        """It may have come as the answer to the run's `question`, as from a page."""
        store, run, number = self.store, self.run, action.asked["_prompt"]
        if action.reported:
            with suppress(runs.NotWaiting):
                status.move(store, run.id, Status.WAITING)
                runs.answer(store, run.id, action.reported["answer"], number=number)
        if (prompt := guidance.prompt_numbered(store, run.id, number)).answer is None:
            return
        if action.reported is None:
            actions.note_report(store, action, {"answer": prompt.answer})
        if not prompt.acted_on:
            self.journal.take_answer(prompt)
        self._photographs.book_answer(action, prompt.answer)
        if dose := self.journal.in_doubt:
            try:
                dosing.book_answer(self.journal, dose, prompt.answer)
            except dosing.VolumeUnknown as error:
                status.end(store, run, Status.FAILED, str(error))
        self.run = runs.find(store, run.id)

    def _recall(self) -> None:
        """What the loop would have kept in mind between one action and the next."""
        history, done = self.journal.history, [each for each in self.actions if each.reported]
        if held := [each for each in done if each.kind == "set_temperature"]:
            history.set_c = held[-1].asked["celsius"]
        if done and done[-1].kind == "photograph":  # It is about to be booked.
            done.pop()
        stirs = takewhile(lambda each: each.kind == "stir", reversed(done))
        history.unseen_stir_s = sum((each.reported or {})["seconds"] for each in stirs)

    @property
    def _celsius(self) -> float | None:
        readings = ((each.reported or {}).get("celsius") for each in reversed(self.actions))
        return next((celsius for celsius in readings if celsius is not None), None)

    @cached_property
    def _photographs(self) -> Photographs:
        return Photographs(self.store, self.run, self.journal, self.actions)


def _off_target(asked_c: float, reached_c: float) -> Question | None:
    if abs(reached_c - asked_c) <= _OFF_TARGET_C:
        return None
    return Question(
        Topic.DEVICE,
        f"The vial is at {reached_c:g} °C, and {asked_c:g} °C was asked for. Continue to measure "
        "at that temperature, or stop.",
        (CONTINUE, STOP),
    )
