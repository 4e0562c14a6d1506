"""An Excel workbook as lines of text cells, for the table reader."""

import io
import re
import warnings
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from solscreen.errors import BadInput

Lines = list[tuple[int, list[str]]]

MOST_EXPANDED_BYTES = 20_000_000
MOST_ROWS = 100_000
MOST_COLUMNS = 200
MOST_CELLS = 2_000_000

A_DATE = "#DATE!"
NOT_WORKED_OUT = "#FORMULA!"
"""These stand for a cell's value, as Excel's own #REF! does."""

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')


def is_workbook(path: Path) -> bool:
    """By its content, whatever its name."""
    with path.open("rb") as file:
        return file.read(4) in (_ZIP, _OLE)


def read_sheets(path: Path) -> dict[str, Lines]:
    """Each visible sheet's rows that hold anything, with their numbers."""
    from openpyxl import load_workbook

    data = path.read_bytes()
    try:
        with ZipFile(io.BytesIO(data)) as archive:  # It never yields more than an entry declares.
            if sum(entry.file_size for entry in archive.infolist()) > MOST_EXPANDED_BYTES:
                raise BadInput(f"{path} expands to over {MOST_EXPANDED_BYTES // 10**6} MB.")
        with warnings.catch_warnings(action="ignore"):  # Of styles and such, which go unread.
            values, formulas = (
                load_workbook(io.BytesIO(data), read_only=True, data_only=only, keep_links=False)
                for only in (True, False)
            )
            return {
                sheet.title: _lines(path, sheet, formulas[sheet.title])
                for sheet in values.worksheets
                if sheet.sheet_state == "visible"
            }
    except BadInput:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise BadInput(
            f"{path} cannot be read as an Excel workbook. Save it as .xlsx with no password, or "
            "as CSV."
        ) from error


def _lines(path: Path, values: Any, formulas: Any) -> Lines:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Other programs often state them wrongly.
    rows: dict[int, list[str]] = {}
    count = 0
    for number, (row, written) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        count += len(row)
        if number > MOST_ROWS or count > MOST_CELLS:
            raise BadInput(
                f"{path}: the sheet {values.title!r} is over the limit of {MOST_ROWS:,} rows or "
                f"{MOST_CELLS:,} cells. Copy the table into a new workbook."
            )
        cells = list(map(_text, row[:MOST_COLUMNS], written))
        if any(cells):
            rows[number] = cells
    _fill_merged(values, rows)
    return list(rows.items())


def _text(cell: Any, written: Any) -> str:
    value = cell.value
    if value is None:
        # A formula that gave empty text has the type "str".
        return NOT_WORKED_OUT if written.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(value, date | time | timedelta):
        return A_DATE
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).strip()
    shown = cell.number_format.split(";")[0]
    # A format such as 0.0 "g" shows a unit that the value lacks.
    unit = "".join(map("".join, re.findall(r'"([^"]*)"|\\(.)', shown))).strip()
    if "%" in shown and "%" not in unit:
        return f"{value * 100:.15g}%"
    return f"{value:.15g} {unit}".strip()


def _fill_merged(sheet: Any, rows: dict[int, list[str]]) -> None:
    """A cell that is merged down a column holds for each of those rows."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:  # A read-only sheet has no public list of them.
        merged = _MERGED.findall(source.read())
    filled = 0
    for letters, top, _, bottom in merged:
        column, first = column_index_from_string(letters.decode()) - 1, rows.get(int(top), [])
        for number in range(int(top) + 1, min(int(bottom), MOST_ROWS) + 1):
            if (filled := filled + 1) > MOST_CELLS:
                raise ValueError("merged cells overlap")
            if number in rows and column < len(first):
                rows[number] += [""] * (column + 1 - len(rows[number]))
                rows[number][column] = first[column]
