"""The vials that can be named, and the settings that go with each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

VialName = Literal["hplc", "4ml", "8ml", "20ml"]


@dataclass(frozen=True)
class VialSize:
    label: str
    capacity_ml: float
    brim_ml: float
    bore_mm: float
    first_ml: float
    """It stands 2 to 2.5 mm deep."""
    least_dose_ml: float
    pipette_step_ml: float
    faintest_solid_mg: float
    """An assumption: a layer as thin as 2 mg makes on the floor of a 20 mL vial, rounded up."""

    @property
    def settings(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in SIZE_SETTINGS}

    def fits(self, capacity_ml: float) -> bool:
        """Whether someone who gives this capacity may mean this vial."""
        return 0.65 * self.capacity_ml <= capacity_ml <= self.brim_ml


VIALS: dict[VialName, VialSize] = {
    "hplc": VialSize("1.5 mL HPLC vial", 1.5, 2.0, 10.0, 0.2, 0.005, 0.01, 0.4),
    "4ml": VialSize("4 mL vial", 4.0, 5.0, 13.0, 0.3, 0.005, 0.01, 0.6),
    "8ml": VialSize("8 mL vial", 8.0, 9.0, 15.0, 0.4, 0.01, 0.02, 0.8),
    "20ml": VialSize("20 mL vial", 20.0, 24.0, 25.0, 1.0, 0.01, 0.05, 2.0),
}
USUAL: VialName = "20ml"
BRIM = 1.1
"""Of a vial's capacity. No more can have gone in."""
MOST_STATIONS = 96
SIZE_SETTINGS = ("capacity_ml", "first_ml", "least_dose_ml", "faintest_solid_mg")


def vial_named(text: str) -> VialName | None:
    """As people write it: `HPLC`, `4 mL vial`."""
    word = re.sub(r"\s|vials?", "", text.casefold())
    if re.fullmatch(r"(1[.,]5ml|2ml)?hplc|1[.,]5ml", word):
        return "hplc"
    return next((name for name in VIALS if name == word), None)


def size_of(vial: object) -> VialSize | None:
    return next((size for name, size in VIALS.items() if name == vial), None)


def with_vial(settings: dict[str, Any]) -> dict[str, Any]:
    """The vial's settings, wherever none is given."""
    size = size_of(settings.get("vial"))
    return size.settings | settings if size else settings


def laid_over(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Later settings win, and what the earlier ones say of another vial is left behind."""
    kept = dict(under)
    if (size := size_of(over.get("vial"))) and _is_another(under, size):
        for name in ("capacity_ml", "first_ml", "evaporation_ml_h"):
            kept.pop(name, None)
        # A lab whose camera sees less than is assumed knows better, and one that sees more in
        # another vial has not shown it for this one.
        faintest_mg = kept.get("faintest_solid_mg")
        if isinstance(faintest_mg, int | float) and faintest_mg < size.faintest_solid_mg:
            del kept["faintest_solid_mg"]
    elif "vial" not in over and (was := size_of(under.get("vial"))):
        capacity_ml = over.get("capacity_ml")
        if isinstance(capacity_ml, int | float) and capacity_ml > was.brim_ml:
            kept = laid_over(under, {"vial": USUAL}) | {"vial": None}
    return kept | dict(over)


def _is_another(settings: Mapping[str, Any], size: VialSize) -> bool:
    if was := size_of(settings.get("vial")):
        return was is not size
    capacity_ml = settings.get("capacity_ml")
    return isinstance(capacity_ml, int | float) and not size.fits(capacity_ml)
