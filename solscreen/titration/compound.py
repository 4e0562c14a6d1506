"""A solute or solvent, with whatever is known about it."""

import json
from dataclasses import dataclass
from typing import Literal

from solscreen.errors import BadInput, concerning

BOILING_MARGIN_C = 10.0
ROOMS_C = (10.0, 35.0)
USUAL_ROOM_C = 25.0
_GAS_BELOW_C = 20.0

Basis = Literal["v/v", "w/w", "mol/mol"]


@dataclass(frozen=True)
class Part:
    name: str
    cas: str | None
    percent: float
    boiling_c: float | None = None


@dataclass(frozen=True)
class Composition:
    """A premixed solvent, by the amounts of its parts before they were mixed."""

    basis: Basis
    parts: tuple[Part, ...]
    """The largest first."""

    def __str__(self) -> str:
        names = ":".join(part.name for part in self.parts)
        return f"{names} {':'.join(f'{part.percent:g}' for part in self.parts)} {self.basis}"


@dataclass(frozen=True)
class Compound:
    name: str
    """As the user gave it."""
    resolved_name: str | None = None
    cas: str | None = None
    molar_mass_g_mol: float | None = None
    density_g_ml: float | None = None
    """Of the liquid, at the temperature at which it is metered."""
    melting_c: float | None = None
    """For a premix that is nearly all one part, where that part freezes out."""
    boiling_c: float | None = None
    """For a premix, the lowest at which any mixture of its parts could boil."""
    composition: Composition | None = None
    density_c: float | None = None
    """The temperature of `density_g_ml`, unless the lab gave that."""

    @property
    def key(self) -> str:
        """Equal for two names of one compound."""
        return self.cas or str(self.composition or self.name).casefold()


def check_liquid(solvent: Compound, celsius: float) -> None:
    name = solvent.name
    if solvent.composition:
        for part in solvent.composition.parts:
            # A dissolved gas, such as ammonia, says nothing of when the liquid boils.
            if part.boiling_c is not None and _GAS_BELOW_C < part.boiling_c <= celsius:
                raise BadInput(
                    f"{name} cannot be used at {celsius:g} °C: its {part.name} boils at "
                    f"{part.boiling_c:.1f} °C."
                )
    elif solvent.resolved_name and solvent.resolved_name.casefold() != name.casefold():
        name += f", taken to be {solvent.resolved_name},"
    if not solvent.composition and solvent.boiling_c is not None and celsius >= solvent.boiling_c:
        raise BadInput(
            f"{name} boils at {solvent.boiling_c:.1f} °C, so it cannot be used at {celsius:g} °C."
        )
    if solvent.melting_c is not None and celsius <= solvent.melting_c:
        raise BadInput(
            f"{name} freezes at {solvent.melting_c:.1f} °C, so it cannot be used at {celsius:g} °C."
        )


def metered_c(room_c: float) -> float:
    """A vial that stands far from any room's temperature is in a bath, and the pump is not."""
    return room_c if ROOMS_C[0] <= room_c <= ROOMS_C[1] else USUAL_ROOM_C


def check_pumpable(solvent: Compound, celsius: float) -> None:
    if solvent.melting_c is not None and celsius <= solvent.melting_c:
        raise BadInput(
            f"{solvent.name} freezes at {solvent.melting_c:.1f} °C, so it is solid in a pump at "
            f"{celsius:g} °C. If the bottle and the line are kept warm, set the bench's solvent_c."
        )


def may_heat(solvent: Compound, celsius: float) -> bool:
    return solvent.boiling_c is not None and celsius <= solvent.boiling_c - BOILING_MARGIN_C


@concerning("temperature_c")
def check_heating(solvent: Compound, celsius: float) -> None:
    if may_heat(solvent, celsius):
        return
    if solvent.composition and solvent.boiling_c is not None:
        raise BadInput(
            f"{celsius:g} °C is too hot: a mixture can boil below each of its parts, "
            f"{solvent.name} perhaps from {solvent.boiling_c:.1f} °C. It is heated to at most "
            f"{BOILING_MARGIN_C:g} °C below that.",
            fields=["temperature_c"],
        )
    if solvent.boiling_c is None:
        raise BadInput(
            f"The boiling point of {solvent.name} is not known, so it will not be heated. "
            f"Give {'each part by ' if solvent.composition else ''}its full name or CAS number, or "
            f"add boiling_c under [compounds.{json.dumps(solvent.name, ensure_ascii=False)}] in "
            "solscreen.toml.",
            fields=["temperature_c"],
        )
    raise BadInput(
        f"{celsius:g} °C is too hot: {solvent.name} boils at {solvent.boiling_c:.1f} °C and is "
        f"heated to at most {BOILING_MARGIN_C:g} °C below that.",
        fields=["temperature_c"],
    )
