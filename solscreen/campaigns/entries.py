"""What a campaign is asked to do, from a sheet, a grid or a program, before it is checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from solscreen.compounds import is_known
from solscreen.errors import BadInput
from solscreen.runs.request import Name, TypedVial
from solscreen.titration.protocol import Frozen, Policy

MOST_TITRATIONS = 1000
MOST_REPLICATES = 20
ROOM = "rt"
"""As a row's temperature: that of whichever bench does it."""


class Settings(Frozen, use_attribute_docstrings=True):
    """They hold for every row that does not say otherwise."""

    mass_mg: float | None = Field(None, gt=0, le=1e6)
    temperatures_c: tuple[float, ...] = Field((), max_length=50)
    """A row with no temperature is done at each."""
    replicates: int | None = Field(None, ge=1, le=MOST_REPLICATES)
    benches: tuple[Name, ...] = Field((), max_length=100)
    """By default, all that can do the row."""
    vial: TypedVial | None = None
    capacity_ml: float | None = Field(None, gt=0, le=1000)
    first_ml: float | None = Field(None, gt=0, le=1000)
    backend: Name | None = None
    protocol: Name | None = None
    policy: Policy | None = None
    precision_percent: float | None = Field(None, ge=1, le=100)
    time_budget_min: float | None = Field(None, ge=5, le=10_000)
    expected_mg_ml: float | None = Field(None, gt=0)
    threshold_mg_ml: float | None = Field(None, gt=0)
    usp_class: bool | None = None
    seed: int | None = Field(None, ge=0, lt=2**30)
    sim_solubility_mg_ml: float | None = Field(None, gt=0)
    refine: bool = False
    """Add a fresh vial after each result that is too wide or one-sided."""

    @field_validator("*", mode="before")
    @classmethod
    def _no_flag_for_a_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and info.field_name not in ("usp_class", "refine"):
            raise ValueError("must not be true or false")
        return value

    def of_each_row(self) -> dict[str, Any]:
        of_rows = Settings.model_fields.keys() - {"temperatures_c", "benches", "seed", "refine"}
        return self.model_dump(include=of_rows, exclude_none=True)


@dataclass(frozen=True)
class Entry:
    place: str
    """Where it was asked for, for messages."""
    asked: dict[str, Any] = field(default_factory=dict)
    """The fields of a request, and `replicates`. None stands for a cell that was left empty."""
    faults: Sequence[str] = ()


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
