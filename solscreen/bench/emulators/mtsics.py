"""A Mettler Toledo balance, in MT-SICS, with the vial on its pan."""

from solscreen.bench.emulators.emulator import Emulator
from solscreen.bench.emulators.world import BEAKER, World

_GLASS_G = 12.3456
_CAPACITY_G = 220
_SETTLE_S, _STALL_S = 2, 120
_PER_GRAM = {"g": (1, 4), "mg": (1000, 1), "ct": (5, 3)}
_SERIAL_NUMBER = 'I4 A "EMULATOR"'


class MtSicsEmulator(Emulator):
    """Unlike the real one, it does not wait in S or T: an unsteady pan is refused at once."""

    command_end = b"\n"

    def __init__(self, world: World, density_g_ml: float, seed: int = 0) -> None:
        super().__init__(world, seed)
        self.density_g_ml = density_g_ml
        self.extra_g = 0.0
        """Whatever else is on the pan."""
        self.unit = "g"
        self._unasked = ""
        self._tare_g = self._unsteady_s = 0.0
        self._last_g = self._gross_g()
        world.movers.append(self._move)

    def press_print(self) -> None:
        """Its line goes out just ahead of the next reply."""
        with self.world.now():
            self._unasked += f"N  {self._show(self._gross_g() - self._tare_g)}\r\n"

    def _power_up(self) -> None:
        self._tare_g, self._unasked = 0.0, f"{_SERIAL_NUMBER}\r\n"

    def _stall(self) -> None:
        """A draught."""
        self._unsteady_s = _STALL_S

    def _answer(self, command: str) -> bytes:
        self._move(0)
        unasked, self._unasked = self._unasked, ""
        return f"{unasked}{self._obey(command)}\r\n".encode()

    def _obey(self, command: str) -> str:
        gross = self._gross_g()
        if command in ("I4", "@"):
            return _SERIAL_NUMBER
        if command == "TA":
            return f"TA A {self._show(self._tare_g)}"
        if command not in ("S", "SI", "T"):
            return "ES"
        if not 0 <= gross <= _CAPACITY_G:
            return f"{command[0]} {'+' if gross > 0 else '-'}"
        if self._unsteady_s > 0:
            swaying = self._show(gross - self._tare_g + self._random.uniform(-0.01, 0.01))
            return f"S D {swaying}" if command == "SI" else f"{command} I"
        if command == "T":
            self._tare_g = gross
            return f"T S {self._show(gross)}"
        return f"S S {self._show(gross - self._tare_g)}"

    def _show(self, grams: float) -> str:
        scale, decimals = _PER_GRAM[self.unit]
        return f"{grams * scale:10.{decimals}f} {self.unit}"

    def _gross_g(self) -> float:
        vial = self.world.vial
        liquid_ml = vial.liquid_ml + self.world.poured_ml[BEAKER]
        contents = vial.sample.mass_mg / 1000 + liquid_ml * self.density_g_ml
        return _GLASS_G + contents + self.extra_g

    def _move(self, seconds: float) -> None:
        self._unsteady_s -= seconds
        if self._gross_g() != self._last_g:
            self._last_g, self._unsteady_s = self._gross_g(), max(self._unsteady_s, _SETTLE_S)
