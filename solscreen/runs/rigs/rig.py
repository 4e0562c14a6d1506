"""What a bench's name stands for: its devices, stations, lock and emergency stop."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property

from solscreen.bench.bench import Stopped
from solscreen.bench.config import (
    EXTERNAL,
    PHONE,
    PHONE_ROW,
    REPLAY,
    SIMULATED_STATIONS,
    SIMULATOR,
    SIMULATOR_RACK,
    BenchConfig,
    Table,
    load_config,
)
from solscreen.bench.last_good import bench_tables
from solscreen.bench.server_settings import is_remote
from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen.runs.rigs import remote
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.runs.rigs.sharing import sharing_with, sole_use
from solscreen.runs.rigs.stopping import reset_bench, stop_benches
from solscreen.titration.status import Source
from solscreen_db.bench_use import Place
from solscreen_db.locks import Busy, Locks
from solscreen_db.store import Store
from solscreen_db.tables import Run


class Kind(Enum):
    DEVICES = auto()
    """In solscreen.toml. A vial stays in its station until somebody changes it."""
    PHONE = auto()
    """Each chemist brings their own vial and tools, so runs need not take turns."""
    VIRTUAL = auto()
    """Simulated or replayed."""
    REPORTED = auto()
    """A caller owns the hardware, asks what is next, and reports what it did."""


BUILT_IN = {
    PHONE: Kind.PHONE,
    PHONE_ROW: Kind.REPORTED,
    SIMULATOR: Kind.VIRTUAL,
    SIMULATOR_RACK: Kind.VIRTUAL,
    REPLAY: Kind.VIRTUAL,
    EXTERNAL: Kind.REPORTED,
}
"""A bench of the same name in solscreen.toml hides one of these."""


class Rig:
    """It reads no more of solscreen.toml than it is asked about, and touches no device."""

    def __init__(self, home: Home, name: str) -> None:
        self.home, self.name = home, name
        self.emergency_stop = EmergencyStop(home, name)

    @cached_property
    def kind(self) -> Kind:
        return Kind.DEVICES if self._table is not None else BUILT_IN.get(self.name, Kind.DEVICES)

    @property
    def has_drivers(self) -> bool:
        return self.kind in (Kind.DEVICES, Kind.PHONE)

    @cached_property
    def is_remote(self) -> bool:
        return is_remote(self.home, self.name)

    @cached_property
    def config(self) -> BenchConfig:
        """Only where it has drivers."""
        return load_config(self.home.config_file).bench(self.name)

    def config_for(self, run: Run) -> BenchConfig:
        if self.config.settings.emulated != (run.source == Source.SIMULATED):
            raise SolscreenError(
                f"Run {run.id} is {run.source}, but `emulated` has since changed for {self.name}."
            )
        return self.config

    @cached_property
    def stations(self) -> list[int | None]:
        """The one place of a bench that is no rack has no number."""
        if self.kind is Kind.VIRTUAL and self.name == SIMULATOR_RACK:
            return list(range(1, SIMULATED_STATIONS + 1))
        regions = (self._table or {}).get("stations")
        return list(range(1, len(regions) + 1)) if isinstance(regions, list) and regions else [None]

    @property
    def is_rack(self) -> bool:
        return self.stations != [None]

    @cached_property
    def sharers(self) -> list[str]:
        """The other benches that name one of its devices."""
        return list(sharing_with(self.home, self.name)) if self.kind is Kind.DEVICES else []

    def places(self, station: int | None) -> list[Place]:
        """A vial in any of these is in this station's way."""
        return [(self.name, station), *((name, None) for name in self.sharers)]

    def lock(self, locks: Locks) -> AbstractContextManager[None]:
        return sole_use(self.home, locks, self.name) if self.kind is Kind.DEVICES else nullcontext()

    @property
    def is_served(self) -> bool:
        """Whether a run from this computer must leave the bench to its worker."""
        return self.is_remote or Locks(self.home.locks).is_held(f"worker-{self.name}")

    def has_worker(self, store: Store) -> bool:
        return remote.has_worker(store, self.name)

    def stop(self, *, only_here: bool = False) -> list[Stopped]:
        """Its own devices, and then those of each bench that shares one."""
        return [
            device if name == self.name else replace(device, device=f"{device.device} of {name}")
            for name, devices in stop_benches(self.home, self.name, only_here=only_here).items()
            for device in devices
        ]

    def reset(self, store: Store) -> list[str]:
        """Returns the benches that were released."""
        if not self.is_remote:
            return reset_bench(self.home, self.name)
        remote.reset(store, self.name)
        return [self.name]

    def is_stopped(self, store: Store) -> bool:
        return remote.is_held(store, self.name) if self.is_remote else self.emergency_stop.is_set

    def refuse_if_stopped(self, store: Store) -> None:
        if self.is_stopped(store):
            raise Busy(self.emergency_stop.message)

    @cached_property
    def _table(self) -> Table | None:
        return bench_tables(self.home).get(self.name)
