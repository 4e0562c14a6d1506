"""The one reader for tables that people type or save from a spreadsheet."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path, PureWindowsPath

from solscreen.errors import BadInput
from solscreen.files import MAX_TEXT_BYTES, SAVE_AS_UTF8, read_text
from solscreen.tables.workbooks import (
    A_DATE,
    MOST_CELLS,
    MOST_COLUMNS,
    MOST_ROWS,
    NOT_WORKED_OUT,
    Date,
    Lines,
    Number,
    is_workbook,
    read_sheets,
)

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"\d{1,3}[.,'’\s]\d{3}(?!\d)([.,]\d|$)")
_UNIT = re.compile(r"[(\[]?[°º]? ?([A-Za-zµμ/]+|℃|℉|%|cm[3³])[)\]]?")
_UNIT_ENDINGS = ("_g", "_mg", "_ug", "_c", "_k", "_f", "_l", "_ml", "_ul", "_mg_ml", "_percent")
_RULE = re.compile(r"```\w*|:?-{3,}:?|")
"""What a table copied from Markdown brings along."""
_NOTE = re.compile(r"note|comment|remark|observation")
_UNNAMED = "column "
"""And its number. No heading becomes a name with a space."""
_LATIN = "äöüßéóÄÖÜÉÓ"
_DIFFERS_BY_CODE_PAGE = re.compile(
    rf"[^\0-\x7f\xa0°µ±®{_LATIN}]|(?<![A-Za-z])[{_LATIN}](?![A-Za-z])"
)
"""All but what Windows writes alike everywhere, or in each Latin alphabet within a Latin word."""
_LOST_LETTER = re.compile(r"\ufffd|^\?|\?\S")
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_EXCEL_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")
_CELL_FAULTS = {
    A_DATE: "has been turned into a date. Format the cell as text, and type it again",
    NOT_WORKED_OUT: "is a formula with no stored value. Open the file in Excel, and save it",
}


class NoHeader(BadInput):
    pass


class SeveralSheets(BadInput):
    """`titles` are those that hold such a table."""

    titles: Sequence[str] = ()


@dataclass(frozen=True)
class _Form:
    """One way to cut a file into cells."""

    where: str
    """What its lines are called."""
    separator: str = ""
    is_unicode: bool = True
    sheet: str = ""


@dataclass(frozen=True)
class Row:
    place: str
    """The file and line, for messages."""
    cells: Mapping[str, str]
    """Every column of the table."""
    decimal_mark: str | None
    """The mark that the table's other numbers show it to use, if they agree on one."""
    folder: Path
    form: _Form
    overlong: bool
    """It fills the last column, and has more separators than the header and some other row."""
    fault: str | None = None
    """Raised when a cell is read, so that a caller can name every faulty row at once."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Each column's, as it was written."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What messages call a column, if not by its name."""

    def _at(self, column: str) -> str:
        return f"{self.place}: {self.labels.get(column, column)}"

    def __getitem__(self, column: str) -> str:
        if self.fault:
            raise BadInput(f"{self.place} {self.fault}")
        cell = self.cells.get(column, "")
        if _EXCEL_ERROR.fullmatch(cell):
            raise BadInput(f"{self._at(column)} {_CELL_FAULTS.get(cell, f'is {cell}')}.")
        return cell

    def name(self, column: str) -> str:
        """Text that is kept as it stands, so that nothing later would show it to be garbled."""
        text = self[column]
        if _LOST_LETTER.search(text):
            raise BadInput(
                f"{self._at(column)} {text!r} has lost letters that its encoding lacked. Type "
                f"them again. {SAVE_AS_UTF8}"
            )
        if self.may_be_garbled(text):
            raise BadInput(
                f"{self._at(column)} {text!r} may be garbled, since the file's encoding (code "
                f"page) is not known. {SAVE_AS_UTF8}"
            )
        return text

    def may_be_garbled(self, text: str) -> bool:
        return not self.form.is_unicode and bool(_DIFFERS_BY_CODE_PAGE.search(text))

    def shown(self, column: str) -> str:
        """A note, as the spreadsheet shows it."""
        cell = self.cells[column]
        return cell.shown if isinstance(cell, Date) else "" if cell == NOT_WORKED_OUT else cell

    def number(self, column: str) -> float:
        """The cell may repeat the unit that ends its column's name, and no other."""
        number, unit = self.quantity(column)
        if unit and not column.endswith(f"_{unit}"):
            raise self._no_number(column)
        return number

    def quantity(self, column: str, spare: Collection[str] = ()) -> tuple[float, str]:
        """A number, and any unit that follows it, spelt as in a column's name.

        The `spare` columns go unread, so that the end of a number could vanish in one.
        """
        text, unit = _number_and_rest(self[column])
        if not text or (unit and not _UNIT.fullmatch(unit)):
            raise self._no_number(column)
        if whole := self._cut_at_comma(column, spare):
            raise BadInput(
                f"{self._at(column)} could be {text} or {whole}, cut in two at its comma. "
                f"Write it with a decimal point and no thousands separator, even as {text}.0."
            )
        typed = not isinstance(self[column], Number)
        if typed and _COULD_BE_THOUSANDS.fullmatch(text) and text[-4] != self.decimal_mark:
            raise BadInput(
                f"{self._at(column)} {text!r} could be a decimal or a number of thousands. "
                "Write it with no thousands separator, and use one decimal mark throughout."
            )
        return float(text.replace(",", ".")), column_name(unit)

    def file(self, column: str) -> Path:
        """Relative to the table, with either kind of slash."""
        if not self[column]:
            raise BadInput(f"{self._at(column)} is empty.")
        file = self.folder / PureWindowsPath(self[column]).as_posix()
        if not os.path.isfile(file):  # noqa: PTH113  Path.is_file raises on a name too long.
            raise BadInput(f"{self.place}: the {column} {self[column]!r} is missing.")
        return file.resolve()

    def _cut_at_comma(self, column: str, spare: Collection[str]) -> str | None:
        """The cell joined to the next, if the rest of the row seems to have moved along by one."""
        if self.form.separator != "," or not re.fullmatch(r"[+-]?\d+", self[column]):
            return None
        names = list(self.cells)
        later = names[names.index(column) + 1 :]
        if not (
            later and self.cells[later[0]][:1].isdigit() and _is_quantity(self.cells[later[0]])
        ):
            return None
        whole = f"{self[column]},{self.cells[later[0]]}"
        number, rest = _number_and_rest(whole)
        thousands = bool(_COULD_BE_THOUSANDS.fullmatch(number))
        if rest.startswith(".") and not thousands:
            return None
        note = next((name for name in later if is_note(name) or is_unnamed(name)), None)
        moved = self.overlong or (note and _is_quantity(self.cells[note]))
        return whole if moved or (thousands and later[0] in spare) else None

    def _no_number(self, column: str) -> BadInput:
        hint = " Leave out the thousands separator." * bool(_GROUPED.match(self[column]))
        return BadInput(f"{self._at(column)} must be a number, not {self[column]!r}.{hint}")


def read_table(
    path: Path,
    required: Sequence[str],
    *,
    rename: Callable[[str], str] = str,
    sheet: str | None = None,
    most_bytes: int = MAX_TEXT_BYTES,
) -> list[Row]:
    """The rows under the first line that names every required column, in text or a workbook.

    `rename` turns another name for a column into the usual one.
    """
    tables, lacking = {}, list(required)
    for form, lines in _readings(path, sheet, most_bytes):
        for _, cells in lines:
            header = [rename(column_name(cell)) for cell in cells]
            if set(required) <= set(header):
                tables[form.sheet] = _rows(path, form, cells, list(lines), rename)
                break
            lacking = min(lacking, [name for name in required if name not in header], key=len)
        if form.separator and tables:
            break
    filled = {title: rows for title, rows in tables.items() if rows}
    if len(filled) > 1:
        several = SeveralSheets(
            f"{path} has such a table on several sheets: {', '.join(map(repr, filled))}."
        )
        several.titles = list(filled)
        raise several
    if tables:
        return next(iter(filled.values()), [])
    hint = f": {', '.join(lacking)} is missing" if len(lacking) < len(required) else ""
    raise NoHeader(f"{path} has no header line with the columns {', '.join(required)}{hint}.")


def is_note(column: str) -> bool:
    return bool(_NOTE.match(column))


def is_unnamed(column: str) -> bool:
    return column.startswith(_UNNAMED)


def column_name(heading: str) -> str:
    """`Volume (mL)` and `volume_ml` are the same column."""
    plain = unicodedata.normalize("NFKC", heading[:200].replace("º", "°")).replace("%", " percent")
    return "_".join(re.findall(r"[^\W_]+", plain.casefold().replace("μ", "u")))


def _readings(
    path: Path, sheet: str | None, most_bytes: int
) -> Iterator[tuple[_Form, Iterator[tuple[int, list[str]]]]]:
    try:
        if path.stat().st_size > most_bytes:
            raise BadInput(f"{path} is over the limit of {most_bytes / 10**6:g} MB.")
        sheets = read_sheets(path) if path.is_file() and is_workbook(path) else None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if sheet is not None and sheet not in (sheets or ()):
        others = f" It has {', '.join(map(repr, sheets))}." if sheets else ""
        raise BadInput(f"{path} has no sheet {sheet!r}.{others}")
    if sheets is None:
        text = read_text(path)
        for separator in ",;\t|":
            yield _Form("line", separator, text.is_unicode), _lines(path, text.text, separator)
        return
    for title, lines in sheets.items():
        if sheet in (None, title):
            where = f"sheet {title!r}, row" if len(sheets) > 1 else "row"
            yield _Form(where, sheet=title), iter(lines)


def _lines(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells[MOST_COLUMNS:]):
                raise BadInput(f"{path} is over the limit of {MOST_COLUMNS} columns.")
            stripped = [cell.strip() for cell in cells[:MOST_COLUMNS]]
            if not all(map(_RULE.fullmatch, stripped)):
                yield reader.line_num, stripped
    except csv.Error as error:
        raise BadInput(f"{path}, line {reader.line_num}: {error}.") from error


def _number_and_rest(cell: str) -> tuple[str, str]:
    text = cell.translate(_FROM_FULL_WIDTH).replace("−", "-")
    number = match.group() if (match := _NUMBER.match(text)) else ""
    return number, text[len(number) :].strip()


def _is_quantity(cell: str) -> bool:
    number, unit = _number_and_rest(cell)
    return bool(number) and (not unit or f"_{column_name(unit)}" in _UNIT_ENDINGS)


def _with_units(header: list[str], cells: list[str]) -> list[str] | None:
    """The header with its units, if these cells are a row of them."""
    named = list(header)
    for index, cell in enumerate(cells):
        if cell in ("", "-"):
            continue
        if index >= len(header) or not _UNIT.fullmatch(cell):
            return None
        if not header[index].endswith(suffix := f"_{column_name(cell)}"):
            if header[index].endswith(_UNIT_ENDINGS) or suffix not in _UNIT_ENDINGS:
                return None
            named[index] += suffix
    return named


def _rows(
    path: Path,
    form: _Form,
    written: list[str],
    lines: Lines,
    rename: Callable[[str], str],
) -> list[Row]:
    header = [rename(column_name(cell)) for cell in written]
    separator, widths = form.separator, [len(cells) for _, cells in lines]
    if not separator:  # A sheet's header ends at its last heading, though notes may lie beyond.
        header = header + [""] * (max(widths, default=0) - len(header))
    if len(lines) > MOST_ROWS or len(lines) * len(header) > MOST_CELLS:
        raise BadInput(f"{path} is over the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells.")
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise BadInput(f"{path} has more than one column named {', '.join(sorted(twice))}.")
    # Tables that were pasted one under another each bring the header along.
    lines = [line for line in lines if not _repeats(header, line[1], rename)]
    if lines and (with_units := _with_units(header, lines[0][1])):
        header, lines = with_units, lines[1:]
    header = [name or f"{_UNNAMED}{number}" for number, name in enumerate(header, 1)]
    headings = dict(zip(header, written, strict=False))
    typed = [cell for _, cells in lines for cell in cells if not isinstance(cell, Number)]
    mark, width = _decimal_mark(typed, separator), max(len(header), min(widths, default=0))
    surplus = f"has more cells than the header. Put quotes around a value with {separator!r} in it."
    return [
        Row(
            f"{path}, {form.where} {number}",
            dict.fromkeys(header, "") | dict(zip(header, cells, strict=False)),
            mark,
            path.parent,
            form,
            len(cells) > width and bool(cells[len(header) - 1]),
            surplus if separator and any(cells[len(header) :]) else None,
            headings,
        )
        for number, cells in lines
    ]


def _repeats(header: list[str], cells: list[str], rename: Callable[[str], str]) -> bool:
    pairs = zip_longest(header, cells[: len(header)], fillvalue="")
    return all(rename(column_name(cell)) == name for name, cell in pairs)


def _decimal_mark(cells: list[str], separator: str) -> str | None:
    numbers = [n for n, unit in map(_number_and_rest, cells) if not unit or _UNIT.fullmatch(unit)]
    plain = [number for number in numbers if not _COULD_BE_THOUSANDS.fullmatch(number)]
    marks = {mark for mark in ".," for number in plain if mark in number}
    if not marks and separator == ",":
        return "."
    return marks.pop() if len(marks) == 1 else None
