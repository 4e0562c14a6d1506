"""A campaign's plan, as a lab keeps it in a CSV, TSV or Excel file."""

from dataclasses import dataclass, replace
from pathlib import Path

from solscreen.campaigns.columns import (
    ASSUMED_UNITS,
    COUNTS,
    NOTHING,
    OPTIONS,
    OTHER_NAMES,
    QUANTITIES,
    ROOM_WORDS,
    TEXTS,
    Columns,
    columns_of,
)
from solscreen.campaigns.entries import ROOM, Entry, check_size
from solscreen.errors import BadInput
from solscreen.tables import Row, read_table
from solscreen.titration.vials import VIALS, vial_named

MOST_PLAN_BYTES = 2_000_000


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
        rename=lambda name: OTHER_NAMES.get(name, name),
        sheet=sheet,
        most_bytes=MOST_PLAN_BYTES,
    )
    check_size(sum(bool(row.cells["solute"]) for row in rows))
    columns = columns_of(path, rows) if rows else Columns({}, [])
    # A template's spare rows may be numbered already, and a remark may have a row to itself.
    rows = [row for row in rows if row.fault or any(row.cells[c] for c, _ in columns.used.values())]
    if not rows:
        raise BadInput(f"{path} has no rows under its header.")
    check_size(len(rows))
    return Sheet([_entry(row, columns) for row in rows], columns.ignored)


def _entry(row: Row, columns: Columns) -> Entry:
    asked: dict[str, object] = {}
    faults = []
    headings = {key: OPTIONS[key].label for key in columns.used}
    row = replace(row, labels={columns.used[key][0]: label for key, label in headings.items()})
    for key in columns.used:
        try:
            read = _vial(row, columns) if key == "vial" else {key: _value(row, key, columns)}
            asked |= {name: value for name, value in read.items() if asked.get(name) is None}
        except BadInput as error:
            faults.append(str(error).removeprefix(row.place).lstrip(": "))
    return Entry(row.place, asked, list(dict.fromkeys(faults)), headings)


def _vial(row: Row, columns: Columns) -> dict[str, object]:
    """A vial by its name, or else what it holds."""
    column = columns.used["vial"]
    text = row[column[0]]
    if text.casefold() in NOTHING or vial_named(text):
        return {"vial": vial_named(text)}
    try:
        ml = _value(row, "capacity_ml", replace(columns, used={"capacity_ml": column}))
    except BadInput:
        raise BadInput(
            f"The vial {text!r} is not known. Give {', '.join(VIALS)}, or what it holds in mL, "
            "as '40 mL'."
        ) from None
    has_own = "capacity_ml" in columns.used and _value(row, "capacity_ml", columns)
    return {} if has_own else {"capacity_ml": ml}


def _value(row: Row, key: str, columns: Columns) -> object:
    column, unit_of_column = columns.used[key]
    text = row[column]
    if not text or (text.casefold() in NOTHING and key != "solute"):
        return None
    if key in TEXTS:
        return row.name(column)
    if key in COUNTS:
        return row.number(column)
    if key == "temperature_c" and text.casefold() in ROOM_WORDS:
        return ROOM
    number, unit_of_cell = row.quantity(column, columns.spare)
    unit = unit_of_cell or unit_of_column or ASSUMED_UNITS.get(key, "")
    if unit not in QUANTITIES[key]:
        option = OPTIONS[key]
        fault = f"{option.label} {text!r} has {'an unknown' if unit else 'no'} unit."
        raise BadInput(f"{fault} Call the column '{option.heading}', if it is in {option.unit}.")
    return float(f"{QUANTITIES[key][unit](number):.12g}")
