"""Correcting a run on a phone, with names that are too long for it."""

import pytest

from solscreen.pages.run_page import run_report
from solscreen_db.records import read_run
from tests.support.stored_runs import stored_run
from tests.web.chromium import PHONE
from tests.web.test_in_chromium import device, link, program  # noqa: F401

pytestmark = pytest.mark.slow

LONG = "4-[(4-methylpiperazin-1-yl)methyl]-N-[4-methyl-3-[(4-pyridin-3-ylpyrimidin-2-yl)amino]"


@pytest.mark.parametrize("toml", [""])
def test_a_chemist_corrects_a_run_and_then_voids_it(device, site, store, tmp_path):  # noqa: F811
    meta = {"lot": "LOT" + "0123456789" * 6, "notes": "<b>Dried</b>\nover night", "k" * 60: LONG}
    run_id = stored_run(store, solute=LONG, sim_solubility_mg_ml=30, step_percent=50, meta=meta)
    first, phone = read_run(store, run_id), device(PHONE).pair(link(site))
    page = phone.page

    form = page.locator("details[open]")
    page.goto(f"/runs/{run_id}")
    page.get_by_role("link", name="Correct", exact=True).click()
    page.get_by_text("A dose", exact=True).click()
    form.get_by_label("really").fill("500")
    form.get_by_label("Reason").fill(LONG)
    phone.press("Amend the dose")
    page.wait_for_selector("text=Check the unit")
    assert form.get_by_label("Reason").input_value() == LONG
    phone.inspect("amend")
    form.get_by_label("really").fill("0,5")
    phone.press("Amend the dose")
    page.wait_for_selector("#amendments")

    page.locator("#step-1").get_by_role("link", name="Discard…").first.click()
    page.get_by_label("Reason").fill("My thumb is in it")
    phone.inspect("discard")
    phone.press("Discard it")
    page.locator("#step-3 summary").click()
    page.get_by_role("button", name="Solid: step 3, photograph 1").click()
    page.wait_for_selector("#amendments li:nth-child(3)")
    run = read_run(store, run_id)
    assert (run.steps[-1].dose_ml, run.original_result) == (0.5, first.result)
    assert f"{first.result.low_mg_ml:g} to" in page.locator(".original").inner_text()
    phone.inspect("run-corrected")

    (report := tmp_path / "report.html").write_text(run_report(store, run_id), "utf-8")
    page.goto(report.as_uri())
    assert page.locator(".film img").count() == len(run.steps) + 2
    assert "<b>Dried</b>\nover night" in page.inner_text(".facts")
    phone.inspect("report-corrected")

    page.goto(f"/runs/{run_id}/amend")
    page.get_by_text("Void the whole run").click()
    page.get_by_label("cannot be undone").check()
    form.get_by_label("Reason").fill("The wrong sample")
    phone.press("Void this run")
    page.wait_for_selector("text=VOID: this run gives no result")
    assert page.locator(".result, .labels").count() == 0
    phone.inspect("run-void")
