"""A campaign's plan, as a lab keeps it in a CSV, TSV or Excel file."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from solscreen.errors import BadInput
from solscreen.tables import Row, read_table
from solscreen_flows.campaigns.entries import ROOM, Entry, check_size

MOST_PLAN_BYTES = 2_000_000

Units = Mapping[str, Callable[[float], float]]

_MG_ML: Units = {
    **dict.fromkeys(["mg_ml", "mg_per_ml", "g_l"], float),
    **dict.fromkeys(["ug_ml", "mg_l"], lambda ug_ml: ug_ml / 1000),
}
_CELSIUS: Units = {
    **dict.fromkeys(["c", "oc", "degc", "deg_c", "celsius"], float),
    "k": lambda kelvin: kelvin - 273.15,
    "f": lambda fahrenheit: (fahrenheit - 32) / 1.8,
}
_MG: Units = {"mg": float, "g": lambda g: g * 1000, "ug": lambda ug: ug / 1000}


@dataclass(frozen=True)
class _Quantity:
    names: str
    """What its column may be called, before the unit."""
    units: Units
    assumed: str = ""


_QUANTITIES = {
    "mass_mg": _Quantity("((target|solute|sample)_)?(mass|weight|amount)|m", _MG),
    "temperature_c": _Quantity("temperature|temp|t", _CELSIUS, assumed="c"),
    "expected_mg_ml": _Quantity("expected(_solubility)?", _MG_ML),
    "threshold_mg_ml": _Quantity("threshold", _MG_ML),
    "sim_solubility_mg_ml": _Quantity("sim_solubility", _MG_ML),
    "precision_percent": _Quantity("precision", {"percent": float}),
    "capacity_ml": _Quantity(
        "(vial_)?capacity|(vial|vessel|flask)(_size|_volume|_holds|(?=_(in_)?ml$))", {"ml": float}
    ),
    "molar_mass_g_mol": _Quantity("molar_mass|molecular_weight|mw", {"g_mol": float}, "g_mol"),
}
_TEXTS = ("solute", "solvent", "bench", "backend", "protocol", "policy", "usp_class", "sim_colour")
_COUNTS = ("replicates", "seed")
_KNOWN = (*_TEXTS, *_COUNTS, *_QUANTITIES)
_OTHER_NAMES = {
    **dict.fromkeys(["solutes", "solute_name", "compound", "compound_name"], "solute"),
    **dict.fromkeys(["solvents", "solvent_name"], "solvent"),
    **dict.fromkeys(["reps", "repeats", "n_replicates", "number_of_replicates"], "replicates"),
}
_OF_A_MIXTURE = re.compile(r"co_?solvent|anti_?solvent|solvent_?(\d|b$|ratio)|ratio|composition")
_ROOM = ("rt", "r.t.", "room", "room temperature", "ambient")
_NOTHING = ("", "-", "–", "—", "n/a", "na", "nan", "null", "none", r"\n")


@dataclass(frozen=True)
class Sheet:
    entries: list[Entry]
    ignored: list[str]
    """Columns that mean nothing here, such as notes."""


def read_sheet(path: Path, sheet: str | None = None) -> Sheet:
    """A fault in one row stays with its entry, so that all can be named at once."""
    rows = read_table(
        path,
        ["solute", "solvent"],
        rename=lambda name: _OTHER_NAMES.get(name, name),
        sheet=sheet,
        most_bytes=MOST_PLAN_BYTES,
    )
    columns, ignored = _columns(path, filter(None, rows[0].cells if rows else ()))
    # A template's spare rows may be numbered already, and a remark may have a row to itself.
    rows = [row for row in rows if row.fault or any(row.cells[c] for c, _ in columns.values())]
    if not rows:
        raise BadInput(f"{path} has no rows under its header.")
    check_size(len(rows))
    return Sheet([_entry(row, columns) for row in rows], ignored)


def _columns(path: Path, names: Iterable[str]) -> tuple[dict[str, tuple[str, str]], list[str]]:
    """For each field, its column and the unit in the heading."""
    columns: dict[str, tuple[str, str]] = {}
    ignored = []
    for name in names:
        key, unit = _meaning(name)
        if key in columns:
            raise BadInput(f"{path} has two columns for {key}: {columns[key][0]} and {name}.")
        if key:
            columns[key] = (name, unit)
        else:
            ignored.append(name)
    for name in ignored:
        if _OF_A_MIXTURE.match(name):
            raise BadInput(
                f"{path}: the column {name} would be ignored. Give a mixture in the solvent "
                "column, as 'ethanol:water 70:30 v/v'; start a note's name with 'note'."
            )
        if meant := _likely_meant(name, [key for key in _KNOWN if key not in columns]):
            raise BadInput(
                f"{path}: the column {name} is not known. If it is {meant}, call it that; if it "
                "is only a note, start its name with 'note'."
            )
    return columns, ignored


def _meaning(name: str) -> tuple[str | None, str]:
    if name in (*_TEXTS, *_COUNTS):
        return name, ""
    for key, quantity in _QUANTITIES.items():
        match = re.fullmatch(rf"(?:{quantity.names})(?:_(?:in_)?|(?=.{{,2}}$))(?P<unit>.*)", name)
        if match and match["unit"] in ("", *quantity.units):
            return key, match["unit"]
    return None, ""


def _likely_meant(name: str, missing: list[str]) -> str | None:
    """A slip in a heading must not pass for a note, or its rows would get the default."""
    if name.startswith("note"):
        return None
    stem = name.partition("_")[0]
    for key in missing:
        first = key.partition("_")[0]
        has_unit = key in ("mass_mg", "temperature_c") and name.endswith(
            tuple(f"_{unit}" for unit in _QUANTITIES[key].units)
        )
        if has_unit or (key != "seed" and get_close_matches(stem, [first], cutoff=0.8)):
            return key
    return None


def _entry(row: Row, columns: Mapping[str, tuple[str, str]]) -> Entry:
    asked: dict[str, object] = {}
    faults = []
    for key, (column, unit) in columns.items():
        try:
            asked[key] = _value(row, key, column, unit)
        except BadInput as error:
            faults.append(str(error).removeprefix(row.place).lstrip(": "))
    return Entry(row.place, asked, list(dict.fromkeys(faults)))


def _value(row: Row, key: str, column: str, unit_of_column: str) -> object:
    text = row[column]
    if not text or (text.casefold() in _NOTHING and key != "solute"):
        return None
    if key in _TEXTS:
        return text
    if key in _COUNTS:
        return row.number(column)
    if key == "temperature_c" and text.casefold() in _ROOM:
        return ROOM
    quantity = _QUANTITIES[key]
    number, unit_of_cell = row.quantity(column)
    unit = unit_of_cell or unit_of_column or quantity.assumed
    if unit not in quantity.units:
        usual = next(iter(quantity.units))
        fault = f"{column} {text!r} has {'an unknown' if unit else 'no'} unit."
        raise BadInput(f"{fault} Call the column {key}, if it is in {usual.replace('_', '/')}.")
    return float(f"{quantity.units[unit](number):.12g}")
