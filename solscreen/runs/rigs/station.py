"""One run's use of a rig. On a rack, the runs of one process share the devices and the lock."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import cast

from solscreen.bench.bench import Bench, Stopped, warning_of
from solscreen.bench.devices import DeviceError, Pump
from solscreen.runs.halt import RunInterrupted, StopCheck
from solscreen.runs.queue import conditions
from solscreen.runs.rigs.rig import Rig
from solscreen.runs.rigs.stirring import SharedStirrer
from solscreen.runs.rigs.turns import Turns, Want
from solscreen.titration.actions import Stir
from solscreen.titration.verdict import Box
from solscreen_db.locks import Busy, Locks
from solscreen_db.tables import Run

Doing = Callable[[str, float | None], None]

_LEAST_ROUND_S = 30.0
"""Each rest of the stirrer costs every vial its settling time."""
_NEWCOMER_WAITS_S = 60.0


class _RigInUse:
    def __init__(self) -> None:
        self.lock = ExitStack()
        self.runs: dict[int | None, Run] = {}
        self.present: list[Station] = []
        """Those that may be using a device."""
        self.turns = Turns(lambda: not self.present or self.stirrer.is_settled)
        self.bench: Bench
        self.stirrer: SharedStirrer
        self.selected: tuple[int | None, str] | None = None
        self.fault: str | None = None
        """One that leaves no run sure of what its vial has been through."""

    def check(self) -> None:
        """For the drivers' clock, which only the holder of the turn sleeps on."""
        if holder := cast(Station | None, self.turns.holder):
            holder.check()


_racks: dict[tuple[Path, str], _RigInUse] = {}
_racks_lock = threading.Lock()


@contextmanager
def station_for(rig: Rig, locks: Locks, run: Run, stop_check: StopCheck) -> Iterator["Station"]:
    """Raises Busy if it is not free. No device is touched yet."""
    key, number = (rig.home.home, rig.name), run.vial.station
    with _racks_lock if rig.is_rack else ExitStack():
        shared = (_racks.get(key) if rig.is_rack else None) or _RigInUse()
        for place, other in shared.runs.items():
            if place == number or conditions(other) != conditions(run):
                raise Busy(f"The bench {rig.name} is in use by run {other.id}.")
        if not shared.runs:
            shared.lock.enter_context(rig.lock(locks))
        shared.runs[number] = run
        if rig.is_rack:
            _racks[key] = shared
    try:
        yield Station(rig, shared, number, stop_check)
    finally:
        with _racks_lock if rig.is_rack else ExitStack():
            del shared.runs[number]
            if not shared.runs:
                _racks.pop(key, None)
                shared.lock.close()


class Station:
    """Between `enter` and `leave` it has the turn, except while one of its methods waits."""

    def __init__(
        self, rig: Rig, shared: _RigInUse, number: int | None, stop_check: StopCheck
    ) -> None:
        self.rig, self.number = rig, number
        self._shared, self._turns, self._stop_check = shared, shared.turns, stop_check
        self._is_leaving = self._wants_heat = self._has_dosed_last = False
        self._stir: Stir | None = None
        self._stirred_by_s = 0.0
        self._burst: list[bytes] = []
        self._seen: list[list[bytes]] = []

    @property
    def bench(self) -> Bench:
        return self._shared.bench

    @property
    def region(self) -> Box | None:
        return self.bench.region_of(self.number)

    def check(self) -> None:
        if self._is_leaving:
            return
        self._stop_check()
        if self._shared.fault:
            raise RunInterrupted(self._shared.fault)

    def enter(self, open_bench: Callable[[Callable[[], None]], Bench], settle_s: float) -> None:
        shared, self._settle_s = self._shared, settle_s
        with self._turns.changed:
            if not shared.present:
                shared.bench = open_bench(shared.check)
                shared.stirrer = SharedStirrer(shared.bench)
                shared.selected = shared.fault = None
            shared.present.append(self)
        self._come_back()

    @contextmanager
    def away(self) -> Iterator[None]:
        """The other vials go on meanwhile."""
        if not self.rig.is_rack:
            yield
            return
        if self._turns.take_if_free(self):
            self._let_go()
        try:
            yield
        except Exception:
            self._come_back()
            raise
        self._come_back()

    @contextmanager
    def pump(self, liquid: str, bring_to_rest: Callable[[Pump], None]) -> Iterator[Pump]:
        """With this liquid in its line, which leads to this vial."""
        shared, bench = self._shared, self.bench
        if self.rig.is_rack and not self._has_dosed_last:
            self._take(Want.DOSE)
            if self._turns.is_wanted(Want.STIR):
                with self._concerning_all():
                    shared.stirrer.start()
        with shared.stirrer.counting():
            if bench.needle and self.number:
                bring_to_rest(bench.pump)  # Or the rest of another vial's dose would follow it.
                if shared.selected is None:
                    bench.pump.stop()  # The dose of a run that has since been cancelled, too.
                bench.needle.move_to_station(self.number)
            if shared.selected != (self.number, liquid):
                shared.selected = None
                bench.pump.select(liquid)
                shared.selected = (self.number, liquid)
            yield bench.pump
        self._has_dosed_last = True

    def stir(self, stir: Stir, doing: Doing) -> tuple[float, list[bytes]]:
        """The seconds that the vial was stirred, which on a rack may be more, and any burst."""
        stirrer = self._shared.stirrer
        before_s = stirrer.stirred_s
        self._stir, self._stirred_by_s = stir, before_s + stir.seconds
        while self._stir:
            self._take(Want.STIR)
            if self._stir:
                with self._concerning_all(), self._stop_check.throttled():
                    self._stir_all(doing)
        return round(stirrer.stirred_s - before_s, 6), self._burst

    def heat_to(self, celsius: float) -> None:
        assert self.bench.heater
        self._wants_heat = True
        self._come_to_rest()
        with self._concerning_all(), self._stop_check.throttled():
            self.bench.heater.heat_to(celsius)

    def give_up_heat(self) -> None:
        """The heater goes off once no vial needs it."""
        self._wants_heat = False
        if not self.rig.is_rack:
            self._heat_only_if_needed()
        elif self._turns.take_if_free(self):
            self._let_go()

    def temperature_c(self) -> float | None:
        with self._concerning_all():
            return self.bench.heater.temperature_c() if self.bench.heater else None

    def photograph(self, *, on_backgrounds: bool = False) -> list[bytes]:
        """On a rack, one that was taken for another vial in this rest of the stirrer will do."""
        if not self.rig.is_rack:
            return self.bench.photograph(on_backgrounds=on_backgrounds)
        self._come_to_rest()
        taken = self._shared.stirrer.photographs
        new = (each for each in taken if not any(each is seen for seen in self._seen))
        if (photographs := next(new, None)) is None:
            taken.append(photographs := self.bench.photograph())
        self._seen.append(photographs)
        return photographs

    def leave(self, settle_dose: Callable[[Pump], None]) -> list[Stopped]:
        """Stops what no other vial needs. `settle_dose` is called once the pump has stopped."""
        shared, self._is_leaving = self._shared, True
        with self._turns.changed:
            if self not in shared.present:
                return []
            if not self._turns.take_if_free(self):
                shared.present.remove(self)
                return []
            everything = shared.present == [self] or self.rig.emergency_stop.is_set
        stops: list[Stopped] = []
        try:
            stops = self.bench.make_safe(*(() if everything else ("pump", "needle")))
            shared.fault = shared.fault or warning_of(stops)
            if all(stop.confirmed for stop in stops if stop.device == "pump"):
                settle_dose(self.bench.pump)
        finally:
            with self._turns.changed:
                shared.present.remove(self)
                if everything:  # Whoever has come meanwhile finds the stirrer off.
                    shared.stirrer = SharedStirrer(self.bench)
                if shared.present:
                    self._let_go()
                else:
                    stops = stops if everything else self.bench.make_safe()
                    self._turns.hand_on()
                    self.bench.close()
        return stops

    def _take(self, want: Want) -> None:
        self._has_dosed_last = False
        with self._stop_check.throttled(1.0):
            self._turns.take(self, want, self.check)
        if self.rig.is_rack:
            self.check()

    def _come_back(self) -> None:
        self._take(Want.LOOK)
        self._come_to_rest()
        self._seen = list(self._shared.stirrer.photographs)  # The vial may have been changed.

    def _come_to_rest(self) -> None:
        stirrer = self._shared.stirrer
        if self.rig.is_rack and not stirrer.is_settled:
            self._take(Want.LOOK)
        if self.rig.is_rack and not stirrer.is_settled:
            with self._concerning_all():
                stirrer.settle(self._settle_s, lambda: None)

    def _let_go(self) -> None:
        with self._turns.changed:
            try:
                with suppress(DeviceError), self._concerning_all():
                    if not self._turns.waiting:
                        self._shared.stirrer.stop()
                    self._heat_only_if_needed()
            finally:
                self._turns.hand_on()

    def _heat_only_if_needed(self) -> None:
        if self.bench.heater and not any(each._wants_heat for each in self._shared.present):
            self.bench.heater.heater_off()

    def _stir_all(self, doing: Doing) -> None:
        """One round: until the first of the vials has had enough, and has settled."""
        stirrer = self._shared.stirrer
        with self._turns.changed:
            stirring = {each: each._stir for each in self._shared.present if each._stir}
        needs_s = [each._stirred_by_s - stirrer.stirred_s for each in stirring]
        left_s = round(max(0.0, min(needs_s), min(_LEAST_ROUND_S, max(needs_s))), 6)
        stirrer.start()
        doing("Stirring", left_s)
        while left_s > 0:
            stirrer.run(part_s := min(left_s, _NEWCOMER_WAITS_S) if self.rig.is_rack else left_s)
            left_s = 0 if self._turns.is_wanted(Want.LOOK) else left_s - part_s
        done = [each for each in stirring if each._stirred_by_s <= stirrer.stirred_s + 1e-5]
        settle_s = max(stir.settle_s for stir in stirring.values())
        filmed = any(stirring[each].filmed for each in done)
        burst = stirrer.settle(
            settle_s, lambda: doing("Letting it settle", settle_s), filmed=filmed
        )
        with self._turns.changed:
            for each in done:
                each._stir, each._seen = None, []
                each._burst = burst if stirring[each].filmed else []
                if each in self._turns.waiting:
                    self._turns.waiting[each] = Want.LOOK

    @contextmanager
    def _concerning_all(self) -> Iterator[None]:
        try:
            yield
        except DeviceError as error:
            self._shared.fault = str(error) if self.rig.is_rack else None
            raise
