"""What must hold on a configured bench before a run starts or resumes there."""

from solscreen.bench.bench import Bench
from solscreen.titration.questions import STOP, YES, Question, Topic
from solscreen_db import runs
from solscreen_db.journal import Journal
from solscreen_db.store import Store
from solscreen_db.tables import Run
from solscreen_flows.desk import Desk


def preflight(store: Store, run: Run, journal: Journal, bench: Bench, desk: Desk) -> None:
    bench.pump.check()
    bench.devices["hotplate"].check()
    while not journal.history.stopped and not _vial_in_place(store, run, journal):
        desk.ask(Question(Topic.VIAL, _vial_question(run, journal), (YES, STOP)))


def _vial_in_place(store: Store, run: Run, journal: Journal) -> bool:
    """A vial id or a yes is good only until another run uses the bench."""
    word_at = journal.vial_confirmed_at or (run.created_at if run.vial_id else None)
    used_at = runs.bench_last_used(store, run)
    return word_at is not None and (used_at is None or used_at <= word_at)


def _vial_question(run: Run, journal: Journal) -> str:
    if journal.last_activity is None:
        return (
            f"Is a fresh vial with {run.mass_mg:g} mg of {run.solute.name} and a stir bar in "
            f"place on {run.bench}?"
        )
    return (
        f"Another run has used {run.bench} since. Is this run's vial, with {run.solute.name} in "
        f"{journal.history.volume_ml:g} mL of {run.solvent.name}, back in place?"
    )
