"""Puts the actions of a row's runs into rounds, and passes on what the chemist did to each.

Each run decides for itself what is due. The row only decides which of those comes first.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, cast, get_args

from solscreen.errors import BadInput
from solscreen.runs import service
from solscreen.runs.reporting import exchange
from solscreen.runs.reporting.report import Report
from solscreen.titration.questions import Topic
from solscreen.titration.status import FINAL
from solscreen.titration.verdict import Box
from solscreen_db import actions, row_entries, runs
from solscreen_db.browser_tables import RowEntry
from solscreen_db.frame_records import image_file
from solscreen_db.locks import Busy
from solscreen_db.runs import NotWaiting, UnknownRun
from solscreen_db.store import Store
from solscreen_db.tables import Action, Run

Task = Literal["ask", "blank", "set_temperature", "photograph", "dose", "stir"]
"""In order. Stirring is last, so that every vial in the stirrer has its time counted."""

_WAIT_S = 170.0
"""For another request to finish judging the row."""


@dataclass
class RowVial:
    place: int
    """From 1, at the left."""
    run: Run
    actions: list[Action] = field(default_factory=list)
    """None are read once it has ended."""

    @property
    def name(self) -> str:
        return f"Vial {self.place}: {self.run.solute.name} in {self.run.solvent.name}"

    @property
    def is_open(self) -> bool:
        return self.run.status not in FINAL

    @property
    def action(self) -> Action:
        return self.actions[-1]

    @property
    def task(self) -> Task | None:
        if not (self.is_open and self.actions) or self.action.reported is not None:
            return None
        return "blank" if self.action.asked.get("of") == "blank" else cast(Task, self.action.kind)

    @property
    def unseen_ml(self) -> float:
        """What has gone in since its last photograph."""
        ml = 0.0
        for action in self.actions:
            reported = action.reported or {}
            is_look = action.asked.get("of") == "sample" and "image" in reported
            is_amount = action.asked.get("topic") == Topic.DOSE and reported
            told = float(reported["answer"]) if is_amount else 0.0
            ml = 0.0 if is_look else ml + reported.get("ml", told)
        return ml


def members(store: Store, run: Run) -> list[RowVial]:
    """A crash may have kept the last ones from being stored."""
    vials = []
    for place, run_id in enumerate(run.setup.get("row", [run.id]), 1):
        with suppress(UnknownRun):
            vials.append(RowVial(place, runs.find(store, run_id)))
    return vials


def row_id(run_id: str, setup: Mapping[str, Any]) -> str:
    """A run that was submitted alone is a row of one."""
    return str(setup.get("row", [run_id])[0])


@contextmanager
def open_row(store: Store, run: Run) -> Iterator["Row"]:
    name = f"row-{row_id(run.id, run.setup)}"
    with store.locks.acquire(name, busy="The row is still being judged.", wait_s=_WAIT_S):
        yield Row(store, run)


class Row:
    """Needs the row's lock."""

    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.id = store, row_id(run.id, run.setup)
        self.vials = members(store, run)
        self.entries = row_entries.of_row(store, self.id)
        self.is_halted = False
        if self.entries and self.entries[-1].kind == "reports":
            self._pass_on(self.entries[-1])
        self._catch_up()

    @property
    def task(self) -> Task | None:
        tasks = {vial.task for vial in self.vials}
        return next((task for task in get_args(Task) if task in tasks), None)

    def due(self, task: Task | None) -> list[RowVial]:
        return [vial for vial in self.vials if task and vial.task == task]

    def note(self, kind: str, vials: Iterable[RowVial] = (), **facts: Any) -> RowEntry:
        concerned = {vial.run.id: vial.action.number for vial in vials}
        number = len(self.entries) + 1
        self.entries.append(row_entries.add(self.store, self.id, number, kind, concerned, **facts))
        return self.entries[-1]

    def latest(self, *kinds: str) -> RowEntry | None:
        return next((entry for entry in reversed(self.entries) if entry.kind in kinds), None)

    def waiting_on(self, entry: RowEntry) -> list[RowVial]:
        """The vials that are still where they were when this entry was made."""
        pending = (vial for vial in self.vials if vial.task)
        return [vial for vial in pending if entry.actions.get(vial.run.id) == vial.action.number]

    def show_doses(self) -> bool:
        """From here on, any of them may be in its vial. Returns whether a halt has come since."""
        firsts = [self._shown_in(vial, vial.action) for vial in self.due("dose")]
        if None in firsts:
            self.note("doses", self.due("dose"))
        halt = self.latest("halt")
        return any(halt and first and first.number < halt.number for first in firsts)

    def report(self, done: Sequence[tuple[RowVial, int, Report]]) -> dict[int, BadInput]:
        """By each action's number. Returns, by place, why any was refused.

        They are stored together first: after a crash, half a list must not be asked for again.
        """
        if not done:
            return {}
        reports = [[vial.run.id, number, _stored(report)] for vial, number, report in done]
        refused = self._pass_on(self.note("reports", reports=reports))
        self._catch_up()
        return refused

    def end(self, vials: Sequence[RowVial]) -> None:
        """As cancelled, with the bounds so far. A dose that is due has not gone in."""
        for vial in vials:
            with suppress(Busy, NotWaiting):
                if vial.task == "dose":
                    exchange.report(self.store, vial.run, vial.action.number, Report(ml=0))
            service.cancel(self.store, vial.run.id)

    def _pass_on(self, entry: RowEntry) -> dict[int, BadInput]:
        vials, refused = {vial.run.id: vial for vial in self.vials}, {}
        for run_id, number, facts in entry.facts["reports"]:
            try:
                with suppress(Busy):  # A run that is halted books it all the same.
                    exchange.report(self.store, vials[run_id].run, number, self._report_of(facts))
            except BadInput as error:
                refused[vials[run_id].place] = error
            vials[run_id].run = runs.find(self.store, run_id)
        self.note("booked")
        return refused

    def _report_of(self, facts: dict[str, Any]) -> Report:
        read: dict[str, Any] = {}
        if "image" in facts:
            files = (image_file(self.store, sha256) for sha256 in facts["image"])
            read["image"] = [file.read_bytes() for file in files if file]
        if "region" in facts:
            read["region"] = cast(Box, tuple(facts["region"]))
        return Report(**facts | read)

    def _catch_up(self) -> None:
        self.is_halted = False
        for vial in self.vials:
            if vial.is_open:
                try:
                    self._advance(vial)
                except Busy:
                    self.is_halted = True
                vial.run = runs.find(self.store, vial.run.id)
            vial.actions = actions.of_run(self.store, vial.run.id) if vial.is_open else []
        if self.is_halted and not (self.entries and self.entries[-1].kind == "halt"):
            self.note("halt")

    def _advance(self, vial: RowVial) -> None:
        """A dose that she was never shown cannot be in doubt, however long it has been due."""
        action = exchange.next_action(self.store, vial.run)
        if action.asked.get("topic") == Topic.DOSE:
            doses = [
                each for each in actions.of_run(self.store, vial.run.id) if each.kind == "dose"
            ]
            if not self._shown_in(vial, doses[-1]):
                exchange.report(self.store, vial.run, action.number, Report(answer="0"))

    def _shown_in(self, vial: RowVial, dose: Action) -> RowEntry | None:
        lists = (entry for entry in self.entries if entry.kind == "doses")
        return next((each for each in lists if each.actions.get(vial.run.id) == dose.number), None)


def _stored(report: Report) -> dict[str, Any]:
    """An image is in the store already, and is named by its hash."""
    facts = {name: value for name, value in vars(report).items() if value is not None}
    if report.image:
        facts["image"] = [hashlib.sha256(image).hexdigest() for image in report.image]
    return facts
