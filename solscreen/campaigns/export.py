"""A campaign as a CSV, Excel or JSON file. Each heading ends in its unit."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Literal

from solscreen.answers.curves import Curve
from solscreen.answers.pooling import OF_THE_SOLID, PooledResult
from solscreen.campaigns.records import CampaignRecord, CampaignWithRuns, with_runs
from solscreen.titration.meta import USUAL_KEYS
from solscreen_db.export import COLUMNS, cells_of, inert
from solscreen_db.store import Store

Format = Literal["csv", "xlsx", "json"]
TableName = Literal["answers", "titrations"]
Table = Iterator[list[object]]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}

_HEADINGS = {"true_mg_ml": "simulator_true_mg_ml", "doi": "simulator_doi", "id": "run_id"}
_WIDEST = 45


def exported(
    store: Store, campaign: CampaignRecord, kind: Format, table: TableName = "answers"
) -> bytes:
    """CSV holds the one table. The others hold everything."""
    if kind == "json":
        return with_runs(store, campaign).model_dump_json(indent=2).encode()
    if kind == "xlsx":
        return _workbook(with_runs(store, campaign))
    rows = _answers(campaign) if table == "answers" else _titrations(with_runs(store, campaign))
    text = io.StringIO(newline="")
    csv.writer(text).writerows(map(inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles µ and é.


def _answers(campaign: CampaignRecord) -> Table:
    names = [field.name for field in fields(PooledResult) if field.name != "meta"]
    details = _details((answer.meta for answer in campaign.answers), names)
    yield [*(_HEADINGS.get(name, name) for name in names), *details.values()]
    for answer in campaign.answers:
        values = [*(getattr(answer, name) for name in names), *map(answer.meta.get, details)]
        yield [" ".join(value) if isinstance(value, tuple) else value for value in values]


def _titrations(campaign: CampaignWithRuns) -> Table:
    """Every row of the plan, with or without a run."""
    of_a_run = [name for name in COLUMNS if name != "meta"]
    names = ["row", "replicate", "refines_row", *of_a_run, "message", "redoes_row", "pooled"]
    details = _details((row.meta for row in campaign.rows), names)
    runs = {run.id: run for run in campaign.runs}
    yield [*(_HEADINGS.get(name, name) for name in names), *details.values()]
    for row in campaign.rows:
        cells = {key: row.meta.get(key) for key in USUAL_KEYS} | vars(row)
        cells |= {"row": row.number, "refines_row": row.refines, "redoes_row": row.redoes}
        cells |= cells_of(runs[row.run_id]) if row.run_id else {}
        yield [*map(cells.get, names), *map(row.meta.get, details)]


def _details(metas: Iterable[Mapping[str, str]], present: Sequence[str]) -> dict[str, str]:
    """A heading for each key. The prefix keeps a plan's own `source` apart from ours."""
    return {
        key: key if key in USUAL_KEYS else f"meta_{key}"
        for meta in metas
        for key in meta
        if key not in USUAL_KEYS or key not in present
    }


def _curves(campaign: CampaignRecord) -> Table:
    names = [field.name for field in fields(Curve) if field.name not in ("points", *OF_THE_SOLID)]
    yield [*names, "from_c", "to_c", *OF_THE_SOLID]
    for curve in campaign.curves:
        ends = (curve.points[0].temperature_c, curve.points[-1].temperature_c)
        yield [*(getattr(curve, name) for name in names), *ends, curve.lot, curve.form]


def _workbook(campaign: CampaignWithRuns) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    book = Workbook()
    book.remove(book.active)
    tables = {"Answers": _answers(campaign), "Titrations": _titrations(campaign)}
    for title, table in (
        tables | ({"Curves": _curves(campaign)} if campaign.curves else {})
    ).items():
        sheet = book.create_sheet(title)
        for row in table:
            sheet.append(
                [ILLEGAL_CHARACTERS_RE.sub("", v) if isinstance(v, str) else v for v in row]
            )
        for column in sheet.columns:
            for cell in column:
                if isinstance(cell.value, str):
                    # Or =1+1 would be a formula: when the file is opened, or the cell is edited.
                    cell.data_type, cell.quotePrefix = "s", inert(cell.value) != cell.value
            column[0].font = Font(bold=True)
            width = max(len(str(cell.value or "")) for cell in column) + 3
            sheet.column_dimensions[column[0].column_letter].width = min(width, _WIDEST)
        sheet.freeze_panes, sheet.auto_filter.ref = "A2", sheet.dimensions
    book.save(file := io.BytesIO())
    return file.getvalue()
