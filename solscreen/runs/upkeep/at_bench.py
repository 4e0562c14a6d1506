"""Work on a bench outside a run: refilling, flushing, weighing and calibrating the pump."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, stdev

from solscreen.bench.bench import Bench
from solscreen.bench.config import BenchConfig
from solscreen.bench.configured import configured_bench
from solscreen.bench.context import Context, Operator
from solscreen.bench.devices import Balance
from solscreen.bench.drivers.person import Person
from solscreen.bench.server_settings import is_remote
from solscreen.errors import BadInput
from solscreen.home import Home
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.runs.rigs.sharing import note_vial_moved, sole_use
from solscreen_db.locks import Locks


@contextmanager
def at_bench(home: Home, config: BenchConfig, operator: Operator | None = None) -> Iterator[Bench]:
    """Sole use of a bench that is not held. An emergency stop ends any wait on its clock."""
    if is_remote(home, config.name):
        raise BadInput(f"The bench {config.name} is wired to another computer. Do this there.")
    hold = EmergencyStop(home, config.name)
    hold.refuse_if_set()
    with sole_use(home, Locks(home.locks), config.name):
        bench = configured_bench(config, home.bench_dir(config.name), operator, hold.refuse_if_set)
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
        yield
    finally:
        bench.pump.stop()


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
    bench.pump.check()
    bench.check_supply(solvent, ml * doses, None)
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
