"""Slips at the bench that only a real browser shows."""

import io

import pytest
from PIL import Image

from solscreen_db.corrections import stored_frames
from solscreen_db.records import list_runs, read_run
from tests.support.gauge import gauge_photo
from tests.support.stored_runs import stored_run
from tests.web.chromium import PHONE, Device, chromium, served
from tests.web.row import RowGauge, use_eye
from tests.web.site import until

pytestmark = pytest.mark.slow

LONG = "4-(2-hydroxyethyl)-1-piperazineethanesulfonic_acid_batch_2027"
UNDER_BARS = {"width": 375, "height": 630}
"""What a small phone shows between its browser's bars."""


@pytest.fixture(scope="module")
def program():
    with chromium() as browser:
        yield browser


@pytest.fixture
def paired(program, site):
    def device(size=PHONE):
        phone = Device(program, url, size).pair(f"/pair/{site.hub.pairings.new_code()}")
        phone.page.set_default_timeout(30_000)
        return phone

    with served(site) as url:
        yield device
        for context in program.contexts:
            context.close()


def begin(phone, site, **more):
    page = phone.page
    page.goto("/new")
    for name, text in ({"solute": LONG, "solvent": "water", "mass_mg": "50"} | more).items():
        page.locator(f"[name={name}]").evaluate("(field, text) => field.value = text", text)
    phone.press("Start")
    phone.screen("busy")
    run_id = next(list_runs(site.store)).id
    site.work(run_id)
    phone.screen("question")
    return run_id


def as_file(image):
    return {"name": "a.png", "mimeType": "image/png", "buffer": image}


def tall_photo(solid_mg):
    tall = Image.new("L", (600, 1300), 128)
    tall.paste(Image.open(io.BytesIO(gauge_photo(solid_mg))))
    tall.save(file := io.BytesIO(), "PNG")
    return as_file(file.getvalue())


def volumes(store, run_id):
    return [step.volume_ml for step in read_run(store, run_id).steps]


def is_in_view(page, name):
    box = page.get_by_role("button", name=name).bounding_box()
    return box["y"] + box["height"] <= page.viewport_size["height"]


def test_a_corrected_dose_is_the_one_stored_and_a_tall_photograph_hides_no_answer(
    paired, site, store
):
    phone = paired(UNDER_BARS)
    page, run_id = phone.page, begin(phone, site)
    phone.answer("Yes")
    field, confirm = page.get_by_label("What really went in"), page.get_by_text("Yes, 4.5")
    field.fill("4.5")
    phone.press("It is in")
    confirm.wait_for()
    field.fill("1")
    assert confirm.is_hidden()
    phone.answer("It is in")
    phone.answer("Start the countdown")
    phone.screen("photograph")
    phone.photograph(tall_photo(0))
    phone.screen("end_point")
    page.wait_for_load_state("networkidle")
    assert is_in_view(page, "Yes, it is clear") and is_in_view(page, "No, solid is left")
    assert volumes(store, run_id) == [1]
    phone.inspect("slips-end-point")

    page.get_by_text("Wrong picture?").click()
    phone.answer("Discard it, and take another")
    site.work(run_id)
    page.get_by_text("The last one is discarded").wait_for()
    phone.inspect("slips-retake")
    page.goto("/new")
    phone.inspect("slips-new")


def test_what_is_sent_offline_arrives_later_and_a_stop_says_that_it_did_not(paired, site, store):
    phone = paired()
    page, run_id = phone.page, begin(phone, site)
    phone.answer("Yes")
    phone.screen("dose")
    page.context.set_offline(True)
    phone.press("It is in")
    page.get_by_text("Your answer has not been sent yet").wait_for()
    phone.leaves(lambda: page.context.set_offline(False))
    phone.answer("Start the countdown")
    phone.screen("photograph")
    page.context.set_offline(True)
    page.set_input_files("input[capture]", as_file(gauge_photo(30)))
    page.get_by_text("Your photograph has not been sent yet").wait_for()
    page.context.set_offline(False)
    phone.screen("dose")
    assert volumes(store, run_id) == [1] and len(stored_frames(store, run_id)) == 1

    page.context.set_offline(True)
    phone.press("It is in")
    page.get_by_text("Your answer has not been sent yet").wait_for()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("about:blank")
    page.context.set_offline(False)
    page.goto(f"/runs/{run_id}/guide")
    page.get_by_text("Your answer may not have been recorded").wait_for()

    page.goto("/")
    assert page.get_by_role("button", name="Stop phone").is_hidden()
    page.get_by_text("Stop everybody's runs").click()
    page.context.set_offline(True)
    phone.press("Stop phone")
    page.get_by_text("NOTHING WAS STOPPED").wait_for()
    phone.inspect("slips-stop-offline")
    page.context.set_offline(False)
    page.get_by_text("No connection to solscreen").wait_for(state="hidden")
    assert page.get_by_text("NOTHING WAS STOPPED").is_visible()
    assert read_run(store, run_id).status == "waiting"


def test_quick_labels_and_offline_ones_all_reach_the_photographs_they_were_meant_for(
    paired, site, store
):
    run_id = stored_run(store, mass_mg=10, sim_solubility_mg_ml=8, step_percent=30)
    page = paired().page

    def labels():
        frames = stored_frames(store, run_id)
        return {frame.id: frame.correction.label for frame in frames if frame.correction}

    page.goto("/review?source=simulated")
    buttons = page.locator("button[id^=undissolved-]")
    ids = [int(each.get_attribute("id").split("-")[1]) for each in buttons.all()[:5]]
    for frame_id in ids[:3]:
        page.dispatch_event(f"#undissolved-{frame_id}", "click")
    until(lambda: len(labels()) == 3, 10)
    page.get_by_role("button", name="Undo").wait_for()
    page.context.set_offline(True)
    for place in (3, 4):
        buttons.nth(place).dispatch_event("click")
    page.get_by_text("Your label has not been sent yet").wait_for()
    page.context.set_offline(False)
    until(lambda: len(labels()) == 5, 10)
    assert labels() == dict.fromkeys(ids, "undissolved")


def test_another_phone_must_take_a_run_over_and_the_first_then_loses_it(paired, site, store):
    hers, his = paired(), paired()
    run_id = begin(hers, site, vial_id="V-17", operator="A. Chemist", lot="L-2")
    hers.answer("Yes")
    his.page.goto(f"/runs/{run_id}/guide")
    text = his.page.inner_text("main")
    assert "V-17" in text and "A. Chemist" in text and "Add 1 mL" not in text
    his.page.get_by_text("Take it over").first.click()
    his.inspect("slips-not-yours")
    his.answer("Yes, I have this vial")
    his.page.get_by_text("may be in already").wait_for()
    hers.screen("not_yours")


def test_a_rows_doses_pressed_offline_all_arrive(paired, site, store, monkeypatch):
    use_eye(monkeypatch, RowGauge())
    phone = paired()
    page = phone.page
    page.goto("/rows/new")
    phone.inspect("slips-row-new")
    page.get_by_label("Samples").fill(f"{LONG} 50\nsalt 60\nurea 70")
    page.locator("[name=solvent]").fill("water")
    phone.press("Check the row")
    phone.press("Start the row")
    field, confirm = page.get_by_label("went into vial 1"), page.get_by_text("Yes, 4.5")
    field.fill("4.5")
    phone.press("In: vial 1")
    confirm.click()
    phone.inspect("slips-row-queried")
    field.fill("1200 µL")
    assert confirm.is_hidden()
    page.context.set_offline(True)
    for place in (1, 2, 3):
        phone.press(f"In: vial {place}")
    page.context.set_offline(False)
    phone.screen("stir")
    assert [volumes(store, run.id) for run in list_runs(store)] == [[1], [1], [1.2]]
