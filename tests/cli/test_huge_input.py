"""Input that is huge or deeply nested gets a quick refusal that names the cause."""

import gc
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

from solscreen.errors import BadInput
from solscreen.tables import read_table
from tests.bench.lab import make_lab  # noqa: F401
from tests.support.gauge import gauge_photo
from tests.web.site import Site

SHEET = "xl/worksheets/sheet1.xml"
DRY_RUN = ["run-titration", "--solute=caffeine", "--solvent=water", "--dry-run"]
DEEP_TOML = {
    "lists": "x = " + "[" * 5000 + "]" * 5000,
    "tables": "x = " + "{a = " * 5000 + "1" + "}" * 5000,
    "lists that parse": "[server]\nx = " + "[" * 100 + "]" * 100,
    "dotted key": "a." * 3000 + "a = 1",
}


@pytest.fixture(autouse=True)
def no_collection():
    """Other tests' finalizers would fail, if they came to run at the limit of recursion."""
    gc.disable()
    yield
    gc.enable()


def changed_workbook(tmp_path, part, before, insert):
    book = Workbook()
    book.active.append(["solute", "solvent"])
    book.save(plain := tmp_path / "plain.xlsx")
    with ZipFile(plain) as old, ZipFile(file := tmp_path / "plan.xlsx", "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            text = old.read(name).decode()
            assert name != part or before in text
            new.writestr(name, text.replace(before, insert + before, name == part))
    return file


def test_a_row_of_millions_of_empty_cells_is_never_built(tmp_path):
    file = changed_workbook(tmp_path, SHEET, "</sheetData>", f"<row>{'<c/>' * 4_500_000}</row>")
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match="over the limit of cells"):
            read_table(file, ["solute"])
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("part", "before", "insert"),
    [
        ("xl/styles.xml", "</cellXfs>", "<xf/>" * 210_000),
        ("xl/workbook.xml", "</sheets>", '<sheet name="S" sheetId="1"/>' * 300),
        (SHEET, "</sheetData>", "<a>" * 5000 + "</a>" * 5000),
        (SHEET, "<worksheet", '<!DOCTYPE worksheet [<!ENTITY a "aaaa">]>'),
    ],
    ids=["styles", "sheets", "nesting", "entities"],
)
def test_a_workbook_that_is_huge_in_another_way(tmp_path, part, before, insert):
    with pytest.raises(BadInput, match="Copy the table into a new workbook"):
        read_table(changed_workbook(tmp_path, part, before, insert), ["solute"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("solute," + ",".join(f"c{n}" for n in range(5000)), "200 columns"),
        ("solute," + ",".join(f"c{n}" for n in range(190)) + "\na" * 11_000, "2,000,000 cells"),
    ],
    ids=["columns", "cells"],
)
def test_a_text_table_that_is_too_wide_or_too_long(tmp_path, text, cause):
    (file := tmp_path / "plan.csv").write_text(text)
    with pytest.raises(BadInput, match=cause):
        read_table(file, ["solute"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *(pytest.param(text, "nested", id=name) for name, text in DEEP_TOML.items()),
        pytest.param("x = " + "9" * 5000, "too many digits", id="number"),
        pytest.param("#" * 600_000, "limit of 0.5 MB", id="size"),
    ],
)
def test_a_configuration(command, home, text, cause):
    home.home.mkdir()
    home.config_file.write_text(text)
    said = command(*DRY_RUN, exit_code=2)[1]
    assert cause in said and "solscreen.toml" in said


def test_the_emergency_stop_works_beside_a_line_that_is_nested_too_deep(make_lab, command, home):  # noqa: F811
    lab = make_lab()
    command("bench", "refill")  # Any use of the bench keeps a copy of its settings.
    for order in ("OUT_SP_4 400", "START_4"):
        lab.bench.hotplate.handle(order)
    assert not lab.safe
    home.config_file.write_text(f"{DEEP_TOML['lists']}\n{home.config_file.read_text()}")
    command("bench", "stop")
    assert lab.safe


def test_a_models_card(command, tmp_path):
    (tmp_path / "card.json").write_text("[" * 100_000)
    (tmp_path / "weights.safetensors").touch()
    (photo := tmp_path / "vial.png").write_bytes(gauge_photo(1))
    assert "card.json" in command("classify", photo, "--model", tmp_path, exit_code=2)[1]


@pytest.mark.parametrize("depth", [300, 900, 30_000])
def test_json_over_http(store, depth):
    deep = "[" * depth + "]" * depth
    bodies = {
        "/v1/titrations": f'{{"solute": {deep}}}',
        "/v1/campaigns": f'{{"rows": [{{"solute": "a", "solvent": "water", "seed": {deep}}}]}}',
    }
    with Site(store, "") as site:
        hook, credentials = site.stranger(), site.hub.credentials
        hook.headers = {
            "Authorization": f"Bearer {credentials.token}",
            "Content-Type": "application/json",
        }
        for path, body in bodies.items():
            assert hook.post(path, content=body).status_code == 422
        node = f"/madsci/{credentials.madsci_secret}/simulator/action/titrate"
        made = hook.post(node, content=f'{{"args": {bodies["/v1/titrations"]}}}')
        if made.status_code != 422:
            started = hook.post(f"{node}/{made.json()['action_id']}/start")
            assert started.json()["status"] == "failed"
