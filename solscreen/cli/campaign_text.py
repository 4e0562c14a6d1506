"""A campaign in plain language."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from solscreen.answers import wording
from solscreen.answers.pooling import PooledResult
from solscreen.campaigns.records import CampaignRecord, CampaignSummary, RowRecord
from solscreen.runs.wording import MARKS
from solscreen.titration.status import FINAL, Status

if TYPE_CHECKING:
    from solscreen.campaigns.dry_run import Estimate


def dry_run(rows: Sequence["Estimate"], refine: bool) -> str:
    from solscreen.campaigns.dry_run import about, needs_of, up_to

    table = _table(
        (
            "Row",
            "Solute",
            "Solvent",
            "mg",
            "°C",
            "Bench",
            "Solvent (mL)",
            "Minutes",
            "Can measure (mg/mL)",
        ),
        [
            (
                *(str(row.row), row.solid, row.solvent, f"{row.mass_mg:g}"),
                *(f"{row.temperature_c:g}", " or ".join(row.benches)),
                up_to(row.solvent_ml, row.most_solvent_ml, 1),
                about(row.minutes, row.most_minutes, 0),
                row.measurable,
            )
            for row in rows
        ],
    )
    needs = needs_of(rows, refine)
    lines = [
        table,
        "",
        *(f"{what + ':':<8} {amount}" for what, amount in needs.in_words().items()),
        *(MARKS[source] for source in Counter(row.source for row in rows) if source in MARKS),
        "Every row can be run. Nothing was started.",
    ]
    return "\n".join(lines)


def listing(campaigns: Sequence[CampaignSummary]) -> str:
    if not campaigns:
        return "There are no campaigns yet. `solscreen campaign` starts one."
    return _table(
        ("ID", "Started", "Source", "Name", "Done", "Status"),
        [
            (
                *(each.id, f"{each.created_at.astimezone():%Y-%m-%d %H:%M}"),
                *(", ".join(each.sources), each.name, f"{each.done} of {each.titrations}"),
                "paused" if each.paused else each.status,
            )
            for each in campaigns
        ],
    )


def outcome(campaign: CampaignRecord) -> str:
    blocks = [
        *_answers(campaign),
        "\n".join(
            f"{curve.solid} in {curve.solvent} ({curve.source}). {wording.enthalpy(curve)}"
            for curve in campaign.curves
        ),
        "\n".join(_troubles(campaign.rows)),
        "\n".join(_status(campaign)),
    ]
    return "\n" + "\n\n".join(filter(None, blocks))


def _answers(campaign: CampaignRecord) -> Iterator[str]:
    def contest(answer: PooledResult) -> str:
        return f"{answer.solid} at {answer.temperature_c:g} °C ({answer.source})"

    header = ("Rank", "Solvent", "mg/mL", "USP", "Replicates", "Simulator's truth", "Rows", "Notes")
    numbers = {row.run_id: str(row.number) for row in campaign.rows}
    for title, answers in groupby(campaign.answers, contest):
        rows = [
            (
                *(wording.rank(each), each.solvent, wording.solubility(each), each.usp_term or ""),
                *(wording.replicates(each), wording.truth(each)),
                *(", ".join(numbers[run_id] for run_id in each.run_ids), _notes(each)),
            )
            for each in answers
        ]
        yield f"{title}\n{_table(header, rows)}"


def _notes(answer: PooledResult) -> str:
    flags = [flag.replace("_", " ") for flag in answer.flags]
    notes = ["REPLICATES DISAGREE" * answer.disagree, wording.threshold(answer), *flags]
    if answer.corrected:
        notes.insert(0, wording.correction(answer.original_low_mg_ml, answer.original_high_mg_ml))
    return ", ".join(filter(None, notes))


def _troubles(rows: Sequence[RowRecord]) -> Iterator[str]:
    left_out = Counter(row.message for row in rows if row.status == "left_out")
    yield from (f"{count} left out: {why}" for why, count in left_out.items())
    for row in rows:
        which = f"Row {row.number}, {row.solid} in {row.solvent}"
        has_result = row.low_mg_ml or row.high_mg_ml
        if row.status == Status.COMPLETED and has_result and not row.pooled:
            yield f"{which}: run {row.run_id} was stopped early, and is not pooled."
        elif row.run_id and row.status != "left_out" and not (row.pooled and has_result):
            # Shown again later, "Add 1 mL" could be obeyed twice.
            why = (
                f"`solscreen show {row.run_id}` says what for."
                if row.status == Status.WAITING
                else row.message
            )
            yield f"{which}: run {row.run_id} is {row.status}. {why or ''}".strip()
        if row.warning:
            yield f"WARNING for {row.benches[0]}: {row.warning}"


def _status(campaign: CampaignRecord) -> Iterator[str]:
    stands = "paused" if campaign.paused else campaign.status
    yield (
        f"Campaign {campaign.id} ({campaign.name}) is {stands}: {campaign.done} of "
        f"{campaign.titrations} rows have ended."
    )
    yield from (f"{bench} takes no row. {why}" for bench, why in campaign.hindrances.items())
    for vial in campaign.vials_wanted:
        yield (
            f"Row {vial.row}: put a fresh vial with about {vial.target_mg:g} mg of {vial.solid} "
            f"and a stir bar {vial.place}."
        )
    if masses := " ".join(f"{vial.label}=MASS_IN_MG" for vial in campaign.vials_wanted):
        quoted = f'"{masses}"' if " " in masses else masses
        yield f"Then: solscreen resume {campaign.id} --answer {quoted}"
    if campaign.status not in (*FINAL, Status.RUNNING) and not campaign.vials_wanted:
        yield f"Go on with: solscreen resume {campaign.id}"
    if campaign.status in FINAL and campaign.answers:
        yield f"For the report: solscreen report {campaign.id} --out report.html"
    yield from (MARKS[source] for source in campaign.sources if source in MARKS)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Without the columns that are empty."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))
