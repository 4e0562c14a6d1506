"""An Excel workbook as lines of text cells, for the table reader."""

import io
import re
import warnings
from collections import Counter
from contextlib import suppress
from datetime import date, time, timedelta
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZipFile

from solscreen.errors import BadInput

Lines = list[tuple[int, list[str]]]

MOST_EXPANDED_BYTES = 20_000_000
MOST_ROWS = 100_000
MOST_COLUMNS = 200
MOST_CELLS = 2_000_000

_MOST_DEPTH = 50
_MOST_IN_A_ROW = 70_000
"""XML elements. Excel's widest row has 16,384 cells, of up to four each."""
_MOST_ELEMENTS = {"row": 1_500_000, "si": 600_000, "sheet": 200, "other": 200_000}
"""In all rows, in all shared strings, of sheets, and of styles and the like."""

A_DATE = "#DATE!"
NOT_WORKED_OUT = "#FORMULA!"
"""These stand for a cell's value, as Excel's own #REF! does."""

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')


class Number(str):
    """The text of a cell that holds a true number, so that its point is a decimal point."""

    __slots__ = ()


class Date(str):
    """Equal to A_DATE, since it may have been typed as a name or a number."""

    __slots__ = ("shown",)
    shown: str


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
            counts: Counter[str] = Counter()
            for entry in archive.infolist():
                with archive.open(entry) as part:
                    _count_elements(path, part, counts)
        with warnings.catch_warnings(action="ignore"):  # Of styles and such, which go unread.
            values, formulas = (
                load_workbook(io.BytesIO(data), read_only=True, data_only=only, keep_links=False)
                for only in (True, False)
            )
            return {
                sheet.title: _lines(path, sheet, formulas[sheet.title], counts)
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


def _count_elements(path: Path, part: IO[bytes], counts: Counter[str]) -> None:
    """openpyxl builds a whole row, and all styles, before it yields any: 700 bytes an element."""
    within = ["other"]
    in_this_row = 0

    def refuse(*_: object) -> None:
        raise BadInput(
            f"{path} is over the limit of cells, sheets or styles, or is nested too deep. Copy "
            "the table into a new workbook."
        )

    def start(tag: str, _: object) -> None:
        nonlocal in_this_row
        kind, name = within[-1], tag.rpartition(":")[2]
        if kind == "other" and name in _MOST_ELEMENTS:
            kind, in_this_row = name, 0
        within.append(kind)
        counts[kind] += 1
        in_this_row += kind != "other"
        too_many = counts[kind] > _MOST_ELEMENTS[kind] or in_this_row > _MOST_IN_A_ROW
        if too_many or len(within) > _MOST_DEPTH:
            refuse()

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: within.pop()
    parser.EntityDeclHandler = refuse  # Entities can stand for far more than the file holds.
    with suppress(
        expat.ExpatError
    ):  # It is a picture, or else openpyxl will say that it is broken.
        parser.ParseFile(part)


def _lines(path: Path, values: Any, formulas: Any, counts: Counter[str]) -> Lines:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Other programs often state them wrongly.
    rows: dict[int, list[str]] = {}
    for number, (row, written) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        cells = list(map(_text, row[:MOST_COLUMNS], written))
        counts.update(cells=len(row), letters=sum(map(len, cells)))
        too_many = counts["cells"] > MOST_CELLS or counts["letters"] > MOST_EXPANDED_BYTES
        if number > MOST_ROWS or too_many:
            raise BadInput(
                f"{path}: the sheet {values.title!r} is over the limit of {MOST_ROWS:,} rows or "
                f"{MOST_CELLS:,} cells. Copy the table into a new workbook."
            )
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
        cell = Date(A_DATE)
        cell.shown = str(value).removesuffix(" 00:00:00")
        return cell
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).strip()
    shown = cell.number_format.split(";")[0]
    # A format such as 0.0 "g" shows a unit that the value lacks.
    unit = "".join(map("".join, re.findall(r'"([^"]*)"|\\(.)', shown))).strip()
    if "%" in shown and "%" not in unit:
        return Number(f"{value * 100:.15g}%")
    return Number(f"{value:.15g} {unit}".strip())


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
