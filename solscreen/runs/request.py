"""What a user or scheduler asks for."""

import unicodedata
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from solscreen.bench.config import MOST_STATIONS
from solscreen.titration.protocol import Frozen, Policy
from solscreen.titration.vials import VialName, vial_named


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    if not text:
        raise ValueError("must not be empty")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise ValueError("must not hold control characters")
    return text


Name = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]
TypedVial = Annotated[VialName, BeforeValidator(lambda typed: vial_named(str(typed)) or typed)]


class TitrationRequest(Frozen):
    solute: Name
    solvent: Name
    mass_mg: float | None = Field(None, gt=0, le=1e6)
    temperature_c: float | None = Field(None, ge=-150, le=350)
    molar_mass_g_mol: float | None = Field(None, ge=1, le=1e8)
    bench: Name | None = None
    vial_id: Name | None = None
    station: int | None = Field(None, ge=1, le=MOST_STATIONS)
    """The vial's place on a rack, from 1."""
    simulated: bool | None = None
    """On the bench `external`: the robot is a simulator, so this is no measurement."""
    closed_vials: bool | None = None
    """On `external`: the vial is closed between doses, so nothing evaporates."""
    fixed_camera: bool | None = None
    """On `external`: camera and vial never move, so the level and the stirring can be checked."""
    replay: Path | None = None
    backend: Name | None = None
    model: Path | None = None
    protocol: Name | None = None
    vial: TypedVial | None = None
    """Sets the capacity, the first and least dose, and the faintest solid that can be seen."""
    capacity_ml: float | None = Field(None, gt=0, le=1000)
    first_ml: float | None = Field(None, gt=0, le=1000)
    policy: Policy | None = None
    step_percent: float | None = Field(None, ge=1, le=100)
    precision_percent: float | None = Field(None, ge=1, le=100)
    """How far the high bound may lie above the low one."""
    time_budget_min: float | None = Field(None, ge=5, le=10_000)
    """For stirring and settling in all. Less time gives a wider bracket."""
    expected_mg_ml: float | None = Field(None, ge=1e-6, le=1e5)
    """A rough guess. It saves doses and suggests a mass, and is never evidence."""
    threshold_mg_ml: float | None = Field(None, ge=1e-6, le=1e5)
    """Ask only whether the solubility reaches this."""
    usp_class: bool | None = None
    """Ask only for the USP class."""
    refines: Name | None = None
    """The run whose bracket this fresh vial is to narrow."""
    seed: int | None = Field(None, ge=0, lt=2**31)
    sim_solubility_mg_ml: float | None = Field(None, ge=1e-9, le=1e5)
    sim_colour: Name | None = None
    sim_evaporation_ml_h: float | None = Field(None, ge=0, le=1000)
    """The simulated vial is open, and loses this much. The run is told only that it is open."""


SWITCHES = {
    name for name, field in TitrationRequest.model_fields.items() if field.annotation == bool | None
}
