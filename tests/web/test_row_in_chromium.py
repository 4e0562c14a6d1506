import pytest

from solscreen_db.frame_records import read_frames
from solscreen_db.records import list_runs, read_run
from tests.web.chromium import PHONE, Device, chromium, served
from tests.web.row import RowGauge, pass_time, row_photo, use_eye
from tests.web.site import config

pytestmark = pytest.mark.slow

LONG = "4-(2-hydroxyethyl)-1-piperazineethanesulfonic_acid_batch_2027"


@pytest.mark.parametrize("toml", [config(wait_s=90)], ids=["usual wait"])
def test_a_round_of_a_row_on_a_phone(site, store, monkeypatch):
    use_eye(monkeypatch, RowGauge())
    with chromium() as browser, served(site) as url:
        phone = Device(browser, url, PHONE).pair(f"/pair/{site.hub.pairings.new_code()}")
        page = phone.page
        page.get_by_role("link", name="Start a row").click()
        page.get_by_label("Samples").fill(f"{LONG} 50\n<b>salt</b> 60\nurea; 70; ethanol")
        page.locator("[name=solvent]").fill("water")
        phone.inspect("row-new")
        phone.press("Check the row")
        phone.press("Start the row")
        phone.screen("dose")
        ids = [run.id for run in list_runs(store)][::-1]

        third = page.get_by_label("What really went into vial 3")
        third.fill("1,2")
        third.press("Enter")
        phone.answer("In: vial 2")
        assert third.input_value() == "1,2"
        assert [len(read_run(store, each).steps) for each in ids] == [0, 1, 0]
        phone.inspect("row-doses")
        phone.answer("All are in")
        phone.answer("Start the countdown")
        pass_time(store, 90)
        phone.screen("time_up")
        phone.answer("I have stopped")
        phone.screen("photograph")
        phone.photograph({"name": "a.png", "mimeType": "image/png", "buffer": row_photo(30, 20, 0)})
        page.get_by_label("Box 1").select_option("3")
        page.get_by_label("Box 3").select_option("1")
        phone.inspect("row-which")
        phone.answer("That is right")
        phone.answer("Yes, vial 1 is clear")

    assert [read_run(store, each).steps[0].dose_ml for each in ids] == [1, 1, 1.2]
    assert [read_frames(store, each)[0].verdict.features["mg"] for each in ids] == [0, 20, 30]
    assert read_run(store, ids[0]).status == "completed" and phone.faults == []
