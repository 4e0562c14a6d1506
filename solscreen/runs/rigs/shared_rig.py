"""A rig that is in use. On a rack, the runs of one process share its devices and its lock."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from solscreen.bench.bench import Bench, Stopped, warning_of
from solscreen.bench.devices import DeviceError, Pump
from solscreen.runs.queue import conditions
from solscreen.runs.rigs.rig import Rig
from solscreen.runs.rigs.stirring import Order, SharedStirrer
from solscreen.runs.rigs.turns import Turns, Want
from solscreen_db.locks import Busy, Locks
from solscreen_db.tables import Run

Check = Callable[[], None]

_HANDOVER_S = 2.0
"""A run has ended in the database just before it lets go of its station."""


class SharedRig:
    """A run is known here by the number of its station, which is 0 where there is no rack."""

    def __init__(self, rig: Rig, is_heated: bool) -> None:
        self._rig, self._is_heated = rig, is_heated
        self.lock = ExitStack()
        self.runs: dict[int, Run] = {}
        self._present: dict[int, Check] = {}
        """Those that may be using a device."""
        self.turns = Turns(self._what_goes_first)
        self.orders: dict[int, Order] = {}
        self.heated: set[int] = set()

    def enter(self, who: int, check: Check, open_bench: Callable[[Check], Bench]) -> None:
        with self.turns.changed:
            if not self._present:
                self.bench = open_bench(self._check)
                self.stirrer = SharedStirrer(self.bench)
                self.selected: tuple[int, str] | None = None
                self.heater_may_be_on = self._is_heated  # From a process that was killed.
                self.is_at_room = False
                self.fault: str | None = None
                """One that leaves no run sure of what its vial has been through."""
            self._present[who] = check

    def leave(self, who: int, settle_dose: Callable[[Pump], None]) -> list[Stopped]:
        with self.turns.changed:
            self.orders.pop(who, None)
            self.heated.discard(who)
            if who not in self._present or not self.turns.take_if_free(who):
                self._present.pop(who, None)  # Whoever has the turn answers for the devices.
                return []
            everything = len(self._present) == 1 or self._rig.emergency_stop.is_set
        stops: list[Stopped] = []
        try:
            stops = self.bench.make_safe(*(() if everything else ("pump", "needle")))
            self.fault = self.fault or warning_of(stops)
            if all(stop.confirmed for stop in stops if stop.device == "pump"):
                settle_dose(self.bench.pump)
        finally:
            with self.turns.changed:
                if everything:
                    self.stirrer.note_stopped()
                elif len(self._present) == 1:  # The others have left meanwhile.
                    stops = self.bench.make_safe()
                del self._present[who]
                if self._present:
                    self.let_go()
                else:
                    self.turns.hand_on()
                    self.bench.close()
        return stops

    def call_to_look(self) -> None:
        """Those whose vials have been stirred enough."""
        with self.turns.changed:
            for who in [who for who, order in self.orders.items() if order.is_done]:
                del self.orders[who]
                if who in self.turns.waiting:
                    self.turns.waiting[who] = Want.LOOK, ""

    def let_go(self) -> None:
        """Of the turn, having stopped what no other vial needs."""
        with self.turns.changed:
            try:
                with suppress(DeviceError), self.concerning_all():
                    self.heat_only_if_needed()
                    if not self.turns.waiting:
                        self.stirrer.stop()
            finally:
                self.turns.hand_on()

    def heat_only_if_needed(self) -> None:
        if self.bench.heater and self.heater_may_be_on and not self.heated:
            self.bench.heater.heater_off()
            self.heater_may_be_on = False

    @contextmanager
    def concerning_all(self) -> Iterator[None]:
        try:
            yield
        except DeviceError as error:
            self.fault = str(error) if self._rig.is_rack else None
            raise

    def _what_goes_first(self) -> tuple[Want, ...]:
        """A look that comes late misses how fast the solid falls, which widens the bracket."""
        if self.stirrer.is_settled:
            return Want.LOOK, Want.DOSE, Want.FIRST_DOSE, Want.STIR
        if self.orders and not self.stirrer.left_s(self.orders.values()):
            return Want.DOSE, Want.STIR, Want.FIRST_DOSE, Want.LOOK
        return Want.DOSE, Want.FIRST_DOSE, Want.STIR, Want.LOOK

    def _check(self) -> None:
        """For the drivers' clock, which only the holder of the turn sleeps on."""
        if (holder := self.turns.holder) in self._present:
            self._present[holder]()


_racks: dict[tuple[Path, str], SharedRig] = {}
_racks_changed = threading.Condition()


@contextmanager
def shared_rig(rig: Rig, locks: Locks, run: Run) -> Iterator[SharedRig]:
    """Raises Busy if the run's station is not free. No device is touched yet."""
    if not rig.is_rack:
        with rig.lock(locks):
            yield SharedRig(rig, run.heated)
        return
    key, who = (rig.home.home, rig.name), run.vial.station or 0

    def in_the_way() -> Run | None:
        others = _racks[key].runs.items() if key in _racks else ()
        clash = (each for at, each in others if at == who or conditions(each) != conditions(run))
        return next(clash, None)

    with _racks_changed:
        _racks_changed.wait_for(lambda: not in_the_way(), _HANDOVER_S)
        if other := in_the_way():
            raise Busy(f"The bench {rig.name} is in use by run {other.id}.")
        if not (shared := _racks.get(key)):
            shared = SharedRig(rig, run.heated)
            shared.lock.enter_context(rig.lock(locks))
        _racks[key], shared.runs[who] = shared, run
    try:
        yield shared
    finally:
        with _racks_changed:
            del shared.runs[who]
            _racks_changed.notify_all()
            if not shared.runs:
                _racks.pop(key).lock.close()
