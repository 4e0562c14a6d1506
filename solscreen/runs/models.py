"""Which model judges a run. Each is loaded once in a process, however many runs use it."""

import os
import threading
from functools import lru_cache
from pathlib import Path

from sqlalchemy import select

from solscreen.bench.config import BenchConfig
from solscreen.errors import BadInput
from solscreen.home import Home
from solscreen.vision.backend import AnyBackend
from solscreen.vision.model_folder import CARD, read_card
from solscreen.vision.registry import load_backend
from solscreen_db.store import Store
from solscreen_db.tables import Dose, Run

_loading = threading.Lock()


def bench_model(home: Home, bench: BenchConfig, backend: str) -> Path | None:
    """The model that the bench names, or else the one that was calibrated on it."""
    if bench.model and backend == bench.settings.backend:
        return bench.model
    calibrated = home.bench_dir(bench.name) / "model"
    if not os.path.lexists(calibrated):
        return None
    try:
        return calibrated if read_card(calibrated)["backend"] == backend else None
    except BadInput as error:
        if backend not in (bench.settings.backend, "default"):
            return None
        raise BadInput(
            f"The model that was calibrated on {bench.name} is damaged: {calibrated} has no "
            f"readable {CARD}. Copy that folder from a backup, or delete it and calibrate again."
        ) from error


def lost_model(store: Store, run: Run) -> Path | None:
    """The calibrated model that the bench was using, if the shipped one is about to replace it."""
    calibrated = store.home.bench_dir(run.bench) / "model"
    if run.model_path or calibrated.exists():
        return None
    # In whichever home the run was made: `_` stands for either kind of slash.
    was_calibrated = Run.model_path.like(f"%benches_{run.bench}_model")
    latest = (
        select(Run.model_path)
        .join(Dose, Dose.run_id == Run.id)
        .where(Run.bench == run.bench, Run.backend == run.backend)
        .where(Run.model_path.is_(None) | was_calibrated)
        .order_by(Run.sequence.desc())
    )
    with store.session() as session:
        return calibrated if session.scalar(latest.limit(1)) else None


def backend_of(run: Run) -> AnyBackend:
    return shared_backend(run.backend, Path(run.model_path) if run.model_path else None)


def shared_backend(name: str, folder: Path | None) -> AnyBackend:
    """Loaded afresh once its folder has been written to."""
    files = folder.glob("*") if folder else ()
    with _loading:
        return _loaded(name, folder, tuple(file.stat().st_mtime_ns for file in files))


@lru_cache(maxsize=4)
def _loaded(name: str, folder: Path | None, written_at: tuple[int, ...]) -> AnyBackend:
    return load_backend(name, folder)
