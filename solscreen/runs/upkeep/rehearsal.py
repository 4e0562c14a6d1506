"""Plays the chemist at an emulated bench: a fresh vial for each run, and a full pump."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

from solscreen.bench.clock import RealClock
from solscreen.bench.config import is_bench_name, load_config
from solscreen.bench.config_edit import lent_bench
from solscreen.bench.configured import configured_bench
from solscreen.bench.drivers.cavro import Cavro
from solscreen.bench.emulators.bench import EmulatedBench
from solscreen.bench.simulator import samples
from solscreen.bench.simulator.vial import REFERENCE_C, Vial
from solscreen.chemistry.compounds import identify_solvent
from solscreen.errors import BadInput, SolscreenError
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.titration.status import FINAL
from solscreen.titration.vials import USUAL, VialName
from solscreen.vision.registry import find_backend
from solscreen_db.bench_use import last_started
from solscreen_db.journal import Journal
from solscreen_db.store import Store
from solscreen_db.tables import Run

UNPUBLISHED_MG_ML = 20.0


class Rehearsal:
    def __init__(
        self,
        store: Store,
        name: str,
        mg_ml: float | None,
        seed: int,
        tell: Callable[[str], None],
        evaporation_ml_h: float = 0.0,
    ) -> None:
        self._store, self._name, self._mg_ml, self._seed = store, name, mg_ml, seed
        self._tell, self._evaporation_ml_h = tell, evaporation_ml_h
        self._lock = threading.Lock()
        self._vials: dict[str, Vial] = {}
        self._run = self._latest_run()
        self._refilled_after: str | None = None
        self._tared = False

    @contextmanager
    def serving(
        self, pump: Literal["ne1000", "cavro"], solvents: Sequence[str], speed: float, backend: str
    ) -> Iterator[None]:
        find_backend(backend)
        home, name = self._store.home, self._name
        if not is_bench_name(name):
            raise BadInput(f"{name!r} cannot name a bench. Use small letters, digits, - and _.")
        if pump == "ne1000" and len(solvents) > 1:
            raise BadInput("An NE-1000 holds one solvent. For more, add --pump cavro.")
        density = identify_solvent(solvents[0], REFERENCE_C).density_g_ml or 1.0
        vial = self._vial(samples.DEFAULT_MASS_MG, self._mg_ml or UNPUBLISHED_MG_ML)
        settings = {"emulated": True, "clock_speed": speed, "backend": backend}
        settings["closed_vials"] = not self._evaporation_ml_h
        with (
            self._store.locks.acquire(
                f"emulator-{name}", busy=f"{name} is being emulated already."
            ),
            EmulatedBench(
                vial, RealClock(speed), pump, solvents[0], density, solvents[1:], self._seed
            ) as self._bench,
            lent_bench(home.config_file, name, settings | self._bench.devices()),
        ):
            config = load_config(home.config_file).bench(name)
            self._driver = configured_bench(config, home.bench_dir(name)).pump
            EmergencyStop(home, name).reset()  # These are new instruments.
            self._bench.fill(self._driver)
            if isinstance(self._driver, Cavro):
                self._driver.line_holds(solvents[0])
            self._bench.pump.on_command = self._on_pump_command
            self._bench.balance.on_command = self._on_balance_command
            yield

    def tend(self) -> None:
        """Call this now and then."""
        with self._lock, suppress(SolscreenError):  # The database may be busy; it will come again.
            run = self._latest_run()
            if run and (self._run is None or run.started_at != self._run.started_at):
                self._run = run
                self._serve(run)
            if run and run.status in FINAL and run.id != self._refilled_after:
                self._refilled_after = run.id
                self._bench.fill(self._driver)

    def _on_pump_command(self, command: str) -> None:
        if command == "VER" or command.endswith("&"):  # Each start and resume asks for the model.
            self.tend()
            self._bench.pump.refill()  # In case of `bench refill`.

    def _on_balance_command(self, command: str) -> None:
        if command == "SI" and self._tared:
            self._bench.balance.extra_g += samples.DEFAULT_MASS_MG / 1000
        self._tared = command == "T" or (self._tared and command != "SI")

    def _serve(self, run: Run) -> None:
        if run.id not in self._vials:
            mg_ml, origin = self._solubility(run)
            self._vials[run.id] = vial = self._vial(run.mass_mg, mg_ml, run.protocol.get("vial"))
            vial.add(Journal(self._store, run.id).history.volume_ml)  # It may predate us.
            true_mg_ml = vial.sample.solubility_at(run.temperature_c)
            self._tell(
                f"Run {run.id}: a fresh vial with {run.mass_mg:g} mg of {run.solute.name}. Its "
                f"true solubility at {run.temperature_c:g} °C is {true_mg_ml:.3g} mg/mL ({origin})."
            )
        self._bench.swap_vial(self._vials[run.id])

    def _solubility(self, run: Run) -> tuple[float, str]:
        if self._mg_ml:
            return self._mg_ml, "as you gave it"
        try:
            value = samples.published(run.solute, run.solvent)
        except BadInput:
            return UNPUBLISHED_MG_ML, "made up, for want of a published value"
        return value.mg_ml, f"from doi:{value.doi}"

    def _vial(self, mass_mg: float, mg_ml: float, size: VialName | None = None) -> Vial:
        sample = samples.make_sample(mass_mg, mg_ml, self._seed)
        return Vial(sample, self._seed, size=size or USUAL, evaporation_ml_h=self._evaporation_ml_h)

    def _latest_run(self) -> Run | None:
        return last_started(self._store, (self._name, None))
