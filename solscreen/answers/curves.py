"""Solubility against temperature."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from solscreen.answers.pooling import PooledResult, solid_named
from solscreen.titration.status import Source

_KELVIN = 273.15
_GAS_CONSTANT_KJ = 8.314e-3


@dataclass(frozen=True)
class Point:
    temperature_c: float
    low_mg_ml: float | None
    high_mg_ml: float | None


@dataclass(frozen=True)
class Curve:
    source: Source
    solute: str
    solvent: str
    points: tuple[Point, ...]
    straight: bool
    """Whether any van 't Hoff line passes through every bracket."""
    low_enthalpy_kj_mol: float | None
    high_enthalpy_kj_mol: float | None
    """The apparent enthalpies of solution of all such lines."""
    lot: str | None
    form: str | None

    @property
    def solid(self) -> str:
        return solid_named(self.solute, {"lot": self.lot, "form": self.form})


def curves(answers: Iterable[PooledResult]) -> list[Curve]:
    """For each pair with a result at two temperatures or more."""
    pairs = defaultdict(list)
    for answer in sorted(answers, key=lambda answer: answer.temperature_c):
        if answer.kind:
            pairs[answer.source, answer.solid, answer.solvent].append(answer)
    return [_curve(series) for series in pairs.values() if len(series) > 1]


def _curve(series: Sequence[PooledResult]) -> Curve:
    """A line meets every bracket just if its slope suits each two of them."""
    least, most = -math.inf, math.inf
    for cold, warm in combinations(series, 2):
        run = 1 / (cold.temperature_c + _KELVIN) - 1 / (warm.temperature_c + _KELVIN)
        if run <= 0:
            continue
        scale = _GAS_CONSTANT_KJ / run
        if warm.low_mg_ml and cold.high_mg_ml:
            least = max(least, scale * math.log(warm.low_mg_ml / cold.high_mg_ml))
        if warm.high_mg_ml and cold.low_mg_ml:
            most = min(most, scale * math.log(warm.high_mg_ml / cold.low_mg_ml))
    straight, first = least <= most, series[0]
    return Curve(
        first.source,
        first.solute,
        first.solvent,
        tuple(Point(each.temperature_c, each.low_mg_ml, each.high_mg_ml) for each in series),
        straight,
        math.floor(10 * least) / 10 if straight and math.isfinite(least) else None,
        math.ceil(10 * most) / 10 if straight and math.isfinite(most) else None,
        first.lot,
        first.form,
    )
