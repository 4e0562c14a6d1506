"""The one reader for tables that people type or save from a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from solscreen.errors import BadInput
from solscreen.files import read_text

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_UNIT = re.compile(r"[(\[]?°? ?[A-Za-z/]+[)\]]?")
_RULE = re.compile(r"```\w*|:?-{3,}:?|")
"""What a table copied from Markdown brings along."""
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


@dataclass(frozen=True)
class Row:
    place: str
    """The file and line, for messages."""
    cells: Mapping[str, str]
    decimal_mark: str | None
    """The mark that the table's other numbers show it to use, if they agree on one."""
    folder: Path

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        """The cell may repeat the unit that ends its column's name, and no other."""
        text, unit = _number_and_rest(self[column])
        if not text or (unit and not _is_unit_of(column, unit)):
            raise BadInput(f"{self.place}: {column} must be a number, not {self[column]!r}.")
        if _COULD_BE_THOUSANDS.fullmatch(text) and text[-4] != self.decimal_mark:
            raise BadInput(
                f"{self.place}: {column} {text!r} could be a decimal or a number of thousands. "
                "Write it with no thousands separator, and use one decimal mark throughout."
            )
        return float(text.replace(",", "."))

    def file(self, column: str) -> Path:
        """Relative to the table, with either kind of slash."""
        if not self[column]:
            raise BadInput(f"{self.place}: {column} is empty.")
        file = self.folder / PureWindowsPath(self[column]).as_posix()
        if not os.path.isfile(file):  # noqa: PTH113  Path.is_file raises on a name too long.
            raise BadInput(f"{self.place}: the {column} {self[column]!r} is missing.")
        return file.resolve()


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names every required column."""
    text = read_text(path)
    lacking = list(required)
    for separator in ",;\t|":
        lines = _lines(path, text, separator)
        for _, cells in lines:
            header = [_column_name(cell) for cell in cells]
            if set(required) <= set(header):
                return _rows(path, header, list(lines), separator)
            lacking = min(lacking, [name for name in required if name not in header], key=len)
    hint = f": {', '.join(lacking)} is missing" if len(lacking) < len(required) else ""
    raise BadInput(f"{path} has no header line with the columns {', '.join(required)}{hint}.")


def _lines(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if not all(map(_RULE.fullmatch, stripped)):
                yield reader.line_num, stripped
    except csv.Error as error:
        raise BadInput(f"{path}, line {reader.line_num}: {error}.") from error


def _column_name(heading: str) -> str:
    """`Volume (mL)` and `volume_ml` are the same column."""
    return "_".join(re.findall(r"[^\W_]+", heading.translate(_FROM_FULL_WIDTH).casefold()))


def _number_and_rest(cell: str) -> tuple[str, str]:
    text = cell.translate(_FROM_FULL_WIDTH).replace("−", "-")
    number = match.group() if (match := _NUMBER.match(text)) else ""
    return number, text[len(number) :].strip()


def _is_unit_of(column: str, text: str) -> bool:
    return bool(_UNIT.fullmatch(text)) and column.endswith(f"_{_column_name(text)}")


def _is_row_of_units(header: list[str], cells: list[str]) -> bool:
    pairs = zip(header, cells, strict=False)
    return all(cell in ("", "-") or _is_unit_of(name, cell) for name, cell in pairs)


def _rows(
    path: Path, header: list[str], lines: list[tuple[int, list[str]]], separator: str
) -> list[Row]:
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise BadInput(f"{path} has more than one column named {', '.join(sorted(twice))}.")
    if lines and len(lines[0][1]) <= len(header) and _is_row_of_units(header, lines[0][1]):
        lines = lines[1:]
    mark = _decimal_mark([cell for _, cells in lines for cell in cells], separator)
    rows = []
    for number, cells in lines:
        place = f"{path}, line {number}"
        if any(cells[len(header) :]):
            raise BadInput(
                f"{place} has more cells than the header. Put quotes around a value with "
                f"{separator!r} in it."
            )
        rows.append(Row(place, dict(zip(header, cells, strict=False)), mark, path.parent))
    return rows


def _decimal_mark(cells: list[str], separator: str) -> str | None:
    plain = [c for c in cells if _NUMBER.fullmatch(c) and not _COULD_BE_THOUSANDS.fullmatch(c)]
    marks = {mark for mark in ".," for cell in plain if mark in cell}
    if not marks and separator == ",":
        return "."
    return marks.pop() if len(marks) == 1 else None
