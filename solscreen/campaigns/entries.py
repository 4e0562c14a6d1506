"""What a campaign is asked to do, from a sheet, a grid or a program, before it is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from solscreen.chemistry.compounds import is_known
from solscreen.errors import BadInput

MOST_TITRATIONS = 1000
ROOM = "rt"
"""As a row's temperature: that of whichever bench does it."""


@dataclass(frozen=True)
class Entry:
    place: str
    """Where it was asked for, for messages."""
    asked: dict[str, Any] = field(default_factory=dict)
    """The fields of a request, and `replicates`. None stands for a cell that was left empty."""
    faults: Sequence[str] = ()
    headings: Mapping[str, str] = field(default_factory=dict)
    """In a sheet, what the fields that have a column are called."""


def grid(solutes: Sequence[str], solvents: Sequence[str]) -> list[Entry]:
    if not solutes or not solvents:
        raise BadInput("Give a plan, or both solutes and solvents.")
    check_size(len(solutes) * len(solvents))
    solutes, solvents = _each(solutes), _each(solvents)
    return [
        Entry(f"{solute} in {solvent}", {"solute": solute, "solvent": solvent})
        for solute, solvent in product(solutes, solvents)
    ]


def _each(names: Sequence[str]) -> list[str]:
    """`water,ethanol` is two names, but `1,4-dioxane` is one."""
    each = []
    for name in names:
        pieces = [piece.strip() for piece in name.strip(", ").split(",")]
        is_list = not is_known(name) and all(map(is_known, pieces))
        each += pieces if is_list else [name]
    return each


def check_size(titrations: int) -> None:
    if titrations > MOST_TITRATIONS:
        raise BadInput(
            f"The plan has at least {titrations:,} titrations, and a campaign takes at most "
            f"{MOST_TITRATIONS:,}. Split it."
        )
