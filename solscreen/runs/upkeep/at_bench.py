"""Work on a bench outside a run: having it to oneself, and dosing into a beaker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, stdev
from uuid import uuid4

from solscreen.bench.bench import Bench, warning_of
from solscreen.bench.config import BenchConfig
from solscreen.bench.configured import configured_bench
from solscreen.bench.context import Context, Operator
from solscreen.bench.devices import Balance, DeviceError
from solscreen.bench.drivers.person import Person
from solscreen.bench.server_settings import is_remote
from solscreen.errors import BadInput
from solscreen.files import write_atomically
from solscreen.home import Home
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.runs.rigs.sharing import note_vial_moved, sole_use
from solscreen_db.locks import Locks


@contextmanager
def at_bench(
    home: Home,
    config: BenchConfig,
    operator: Operator | None = None,
    check: Callable[[], None] = lambda: None,
) -> Iterator[Bench]:
    """Sole use of a bench that is not held. An emergency stop, or `check`, ends any wait on it."""
    if is_remote(home, config.name):
        raise BadInput(f"The bench {config.name} is wired to another computer. Do this there.")
    hold = EmergencyStop(home, config.name)
    hold.refuse_if_set()

    def check_both() -> None:
        hold.refuse_if_set()
        check()

    with sole_use(home, Locks(home.locks), config.name):
        bench = configured_bench(config, home.bench_dir(config.name), operator, check_both)
        try:
            yield bench
        finally:
            bench.close()


@contextmanager
def pumping_elsewhere(home: Home, config: BenchConfig, bench: Bench) -> Iterator[None]:
    """The pump works into something other than a run's vial, and stops however that ends."""
    bench.clock.sleep(0)  # The bench may have been stopped while a person got ready.
    note_vial_moved(home, config.name)
    try:
        if bench.needle:
            bench.pump.stop()  # A killed run's dose must not follow the needle.
        yield
        bench.lift_needle()
    finally:
        if warning := warning_of(bench.make_safe("pump", "needle")):
            raise DeviceError(warning)


def dose_outside_run(bench: Bench, ml: float) -> None:
    while True:
        stroke = bench.pump.ready(ml)
        bench.clock.sleep(0)
        bench.pump.deliver(stroke)
        if not stroke.partial:
            return
        ml -= stroke.ml


def note_upkeep(home: Home, bench: str) -> None:
    write_atomically(home.bench_dir(bench) / "upkeep", uuid4().hex.encode())


def last_upkeep(home: Home, bench: str) -> str:
    """Changes whenever something was done that may have made the bench ready."""
    with suppress(OSError):
        return (home.bench_dir(bench) / "upkeep").read_text(encoding="ascii")
    return ""


@dataclass(frozen=True)
class Weighings:
    booked_ml: list[float]
    weighed_ml: list[float]

    @property
    def ratio(self) -> float:
        return sum(self.weighed_ml) / sum(self.booked_ml)

    @property
    def scatter_percent(self) -> float:
        ratios = [real / ml for real, ml in zip(self.weighed_ml, self.booked_ml, strict=True)]
        return 100 * stdev(ratios) / fmean(ratios)


def weigh_doses(
    bench: Bench, balance: Balance, solvent: str, density_g_ml: float, ml: float, doses: int
) -> Weighings:
    bench.pump.select(solvent)
    booked, readings_mg = [], [balance.weigh_mg()]
    for _ in range(doses):
        stroke = bench.pump.ready(ml)
        bench.clock.sleep(0)
        booked.append(bench.pump.deliver(stroke))
        readings_mg.append(balance.weigh_mg())
    gains_mg = [after - before for before, after in pairwise(readings_mg)]
    return Weighings(booked, [mg / 1000 / density_g_ml for mg in gains_mg])


def balance_of(home: Home, config: BenchConfig, bench: Bench, operator: Operator) -> Balance:
    """The bench's own, or else any that a person reads out."""
    context = Context("balance", bench.clock, home.bench_dir(config.name), operator)
    return bench.balance or Person(Person.Settings(), context)
