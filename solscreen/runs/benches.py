"""Opens the bench that a stored run belongs on."""

import os
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy import select

from solscreen.bench.bench import Bench
from solscreen.bench.config import PHONE, REPLAY, SIMULATOR, BenchConfig, load_config
from solscreen.bench.configured import configured_bench
from solscreen.bench.context import Operator
from solscreen.bench.replay import replay_bench
from solscreen.bench.salvage import salvage_benches
from solscreen.bench.simulator.rig import simulated_bench
from solscreen.bench.simulator.vial import Sample, Vial
from solscreen.errors import BadInput, SolscreenError
from solscreen.home import Home
from solscreen.titration.status import Source
from solscreen.vision.backend import AnyBackend
from solscreen.vision.model_folder import CARD, read_card
from solscreen.vision.registry import load_backend
from solscreen_db.store import Store
from solscreen_db.tables import Dose, Run


def is_configured(run: Run) -> bool:
    """Whether the run has real or emulated devices, which only one run may use at a time."""
    return run.bench not in (SIMULATOR, REPLAY)


def is_built_in_phone(home: Home, bench: str) -> bool:
    """There each chemist brings their own vial and tools, so runs need not take turns."""
    return bench == PHONE and PHONE not in salvage_benches(home.config_file)


def bench_config(home: Home, run: Run) -> BenchConfig:
    config = load_config(home.config_file).bench(run.bench)
    if config.settings.emulated != (run.source == Source.SIMULATED):
        raise SolscreenError(
            f"Run {run.id} is {run.source}, but `emulated` has since changed for {run.bench}."
        )
    return config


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
    return load_backend(run.backend, Path(run.model_path) if run.model_path else None)


def open_bench(
    home: Home, run: Run, steps_done: int, operator: Operator | None, check: Callable[[], None]
) -> Bench:
    if run.bench == REPLAY:
        images = [Path(image) for image in run.setup["images"]]
        return replay_bench(images, steps_done, run.setup.get("times_s", ()))
    if run.bench == SIMULATOR:
        sample = TypeAdapter(Sample).validate_python(run.setup["sample"])
        vial = Vial(sample, run.setup["seed"], run.temperature_c, run.setup["vessel"])
        vial.size = run.protocol.get("vial") or vial.size
        vial.evaporation_ml_h = run.setup.get("evaporation_ml_h", 0.0)
        return simulated_bench(vial, home.simulated_vial(run.id), dosed=steps_done > 0)
    return configured_bench(bench_config(home, run), home.bench_dir(run.bench), operator, check)
