"""The one queue: which stations are free, and which runs may start."""

from collections.abc import Collection
from functools import cache, cached_property
from itertools import chain, islice, takewhile

from solscreen.bench.config import load_config
from solscreen.bench.server_settings import server_settings
from solscreen.runs.rigs.rig import Kind, Rig
from solscreen.titration.status import FINAL, Status
from solscreen_db import bench_use, jobs, runs
from solscreen_db.serving_tables import Job
from solscreen_db.store import Store
from solscreen_db.tables import Run


class Queue:
    """One bench's, as of now, with that of any bench that shares its devices."""

    def __init__(self, store: Store, rig: Rig, only: Collection[str] | None = None) -> None:
        """`only` names the runs that count, where runs have no vial to get in another's way."""
        self._store, self.rig = store, rig
        self._line_at = cache(self._find_line_at)
        counts = None if rig.kind is Kind.DEVICES else only
        self.jobs = [
            job
            for job in jobs.open_on(store, rig.name, *rig.sharers)
            if job.run.status not in FINAL and (counts is None or job.run_id in counts)
        ]

    @cached_property
    def waiting(self) -> list[Job]:
        """In their order."""
        own = (job for job in self.jobs if job.run.bench == self.rig.name)
        return [job for job in own if job.run.status == Status.QUEUED]

    @cached_property
    def occupants(self) -> list[Run]:
        """The unfinished runs that have begun, and whose vials are therefore still in place."""
        store, rig = self._store, self.rig
        begun = runs.unfinished_on(store, rig.name, *rig.sharers)
        if rig.kind is not Kind.DEVICES:
            own = {job.run_id for job in self.jobs if _is_under_way(job)}
            return [run for run in begun if run.id in own]
        return [run for run in begun if run.start_sequence and self._was_last_to_start(run)]

    def in_the_way(self, station: int | None, of: Job | None = None) -> Run | None:
        """What must end before this job, or a new one, can have the station."""
        there, in_line = self._line_at(station)
        if of and self.rig.kind is Kind.DEVICES and of.run_id in there:
            return None
        earlier = takewhile(lambda job: of is None or job.position < of.position, in_line)
        ahead = chain(there.values(), (job.run for job in earlier))
        others = list(
            islice((run for run in ahead if not of or run.id != of.run_id), self._at_once)
        )
        return others[0] if len(others) == self._at_once else None

    def free_stations(self) -> list[int | None]:
        return [station for station in self.rig.stations if not self.in_the_way(station)]

    def obstacle(self, job: Job) -> str | None:
        """Why a queued run may not start yet."""
        rig = self.rig
        if rig.is_stopped(self._store):
            return f"The bench {rig.name} is held by an emergency stop until it is reset."
        if ahead := self.in_the_way(job.run.vial.station, job):
            if rig.kind is Kind.PHONE:
                return "Waiting for another phone's run to end"
            if ahead.status in (Status.QUEUED, Status.RUNNING):
                return f"Run {ahead.id} goes first."
            return (
                f"Run {ahead.id} is {ahead.status} with its vial in place; see to it or cancel it."
            )
        other = self.sets_temperature(job)
        if other and conditions(other) != conditions(job.run):
            return f"Run {other.id} has the rack at {other.temperature_c:g} °C until it ends."
        return None

    def sets_temperature(self, job: Job | None = None) -> Run | None:
        """On a rack, a run whose temperature this job, or a new one, would have to share."""
        if not self.rig.is_rack:
            return None
        others = [run for run in self.occupants if not (job and run.id == job.run_id)]
        if job and len(others) < len(self.occupants):  # Its own vial is in the rack already.
            others = [run for run in others if run.status == Status.RUNNING]
        else:
            others = others or self._next_to_start
        return next(iter(others), None)

    @cached_property
    def _next_to_start(self) -> list[Run]:
        """One that is just starting is no occupant yet, and no longer queued."""
        starting = [job.run for job in self.jobs if job.run.status == Status.RUNNING]
        free = (job.run for job in self.waiting if not self.in_the_way(job.run.vial.station, job))
        return starting or list(islice(free, 1))

    def _find_line_at(self, station: int | None) -> tuple[dict[str, Run], list[Job]]:
        """The runs that are there, and the other jobs that are to come there, in order."""
        there = {run.id: run for run in self.occupants if self._is_at(run, station)}
        to_come = (job for job in self.jobs if job.run_id not in there and self._goes_first(job))
        return there, [job for job in to_come if self._is_at(job.run, station)]

    @cached_property
    def _at_once(self) -> int:
        if self.rig.kind is not Kind.PHONE:
            return 1
        return server_settings(load_config(self.rig.home.config_file)).phone_runs

    def _is_at(self, run: Run, station: int | None) -> bool:
        theirs = run.vial.station
        return run.bench != self.rig.name or None in (theirs, station) or theirs == station

    def _goes_first(self, job: Job) -> bool:
        """One that failed to start may have had its vial put in place for it."""
        unstarted = self.rig.kind is Kind.DEVICES and job.run.started_at is None
        return unstarted or job.run.status in (Status.QUEUED, Status.RUNNING)

    def _was_last_to_start(self, run: Run) -> bool:
        places = self.rig.places(run.vial.station if run.bench == self.rig.name else None)
        lasts = (bench_use.last_started(self._store, place) for place in places)
        return max(last.start_sequence or 0 for last in lasts if last) == run.start_sequence


def conditions(run: Run) -> tuple[bool, float]:
    """What runs must have in common to share a stirring block."""
    return run.heated, run.temperature_c


def obstacle(store: Store, job: Job) -> str | None:
    return Queue(store, Rig(store.home, job.run.bench)).obstacle(job)


def _is_under_way(job: Job) -> bool:
    return job.run.status == Status.RUNNING or (job.in_flight and job.run.status == Status.WAITING)
