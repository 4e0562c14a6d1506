"""LibreOffice opens the exports with the right values, and runs none of a user's text."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from solscreen.campaigns.export import exported
from solscreen.campaigns.records import read_campaign
from solscreen_db.records import read_run
from tests.campaigns.lab import conduct, create
from tests.support.postgres import give_up

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("gauged", "without_prefect")]

TABLE, TEXT, OFFICE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "text", "office")
)
META = {"operator": "Zoë Müller", "lot": "=1+1", "form": "β", "notes": 'Dry, "fine"\n@5 µm; +1'}


def opened(folder, *files):
    """For each file, its sheets, and their rows by heading. Numbers come as numbers."""
    if not (program := shutil.which("soffice")):
        give_up("needs Debian's libreoffice-calc-nogui")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    convert = [program, profile, "--headless", "--convert-to", "fods", "--outdir", folder]
    as_utf_8 = ["--infilter=CSV:44,34,76"] if files[0].suffix == ".csv" else []
    subprocess.run([*convert, *as_utf_8, *files], check=True, capture_output=True, timeout=300)
    return [
        [rows_of(sheet) for sheet in ElementTree.parse(each).iter(f"{TABLE}table")]
        for each in (file.with_suffix(".fods") for file in files)
    ]


def rows_of(sheet):
    headings, *rows = ([*cells_of(row)] for row in sheet.iter(f"{TABLE}table-row"))
    return [dict(zip(headings, row, strict=False)) for row in rows if any(row)]


def cells_of(row):
    for cell in row:
        assert cell.get(f"{TABLE}formula") in (None, "of:=TRUE()", "of:=FALSE()")
        value = "\n".join("".join(line.itertext()) for line in cell.iter(f"{TEXT}p")) or None
        if cell.get(f"{OFFICE}value-type") == "float" and not cell.get(f"{TABLE}formula"):
            value = float(cell.get(f"{OFFICE}value"))
        yield from [value] * min(100, int(cell.get(f"{TABLE}number-columns-repeated", 1)))


def test_libreoffice_reads_what_was_measured_and_typed(store, command, tmp_path):
    row = {"sim_solubility_mg_ml": 30, "step_percent": 100}
    campaign_id = create(store, row | {"meta": META}, row | {"solvent": "water"})
    kept, spilt = (each.run_id for each in conduct(store, campaign_id).rows)
    command("amend", kept, "--mass-mg=45.5", "--reason=Misread")
    command("void", spilt, "--reason=-spilt")
    campaign, run = read_campaign(store, campaign_id), read_run(store, kept)
    files = {
        "results.csv": command("results", "--csv")[0].encode(),
        "titrations.csv": exported(store, campaign, "csv", "titrations"),
        "answers.csv": exported(store, campaign, "csv", "answers"),
        "book.xlsx": exported(store, campaign, "xlsx"),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    *texts, book = (tmp_path / name for name in files)
    [results], [titrations], [answers] = opened(tmp_path, *texts)
    [[book_answers, book_titrations]] = opened(tmp_path, book)

    bounds = {"low_mg_ml": run.result.low_mg_ml, "high_mg_ml": run.result.high_mg_ml}
    numbers = bounds | {"mass_mg": 45.5, "original_low_mg_ml": run.original_result.low_mg_ml}
    for (first, void), quote in [(results[::-1], "'"), (titrations, "'"), (book_titrations, "")]:
        wanted = numbers | META | {"lot": f"{quote}=1+1", "low_mol_l": run.result.low_mol_l}
        assert {name: first[name] for name in wanted} == wanted
        assert (first["corrected"].upper(), void["corrected"].upper()) == ("TRUE", "FALSE")
        assert (void["void"], void["low_mg_ml"]) == (f"{quote}-spilt", None)
    for table in (answers, book_answers):
        assert [{name: row[name] for name in bounds} for row in table if row["kind"]] == [bounds]
