"""Slips at the bench, through the pages' forms: each is caught, or can be put right."""

import re

import pytest

from solscreen.server.submitting import Submission
from solscreen.titration.options import At, options_of
from solscreen_db.corrections import stored_frames
from tests.support.gauge import gauge_photo
from tests.web.row import RowChemist, RowGauge, row_photo, use_eye
from tests.web.site import SAMPLE, Chemist, config, text_of

INNER_NAME = re.compile(r"\b[a-z]+_[a-z_]+\b|--[a-z]|done or|or stop or")
FOR_ROWS = pytest.mark.parametrize("toml", [config(wait_s=90)], ids=["usual wait"])


def volumes(chemist):
    return [step.volume_ml for step in chemist.run.steps]


@pytest.fixture
def row(site, browser, monkeypatch):
    use_eye(monkeypatch, RowGauge())
    return lambda **form: RowChemist(browser, site.store, **form)


def test_another_device_changes_nothing_until_it_takes_the_run_over(start, site):
    chemist = start(vial_id="V-17", operator="A. Chemist").begins()
    chemist.sees("dose")
    hers, chemist.browser = chemist.browser, site.paired()
    photograph = {"image": ("a.png", gauge_photo(30))}
    for action in ("answer", "photograph", "retake", "mass", "resume", "end"):
        refusal = chemist.post(action, photograph, answer="1", mass_mg="9")
        assert refusal.status_code == 409, action
    assert "Vial V-17 · A. Chemist · led from Browser" in chemist.sees("not_yours")
    assert (chemist.run.status, volumes(chemist)) == ("waiting", [])

    chemist.post("take")
    chemist.answers("dose", "1")
    chemist.sees("stir")
    chemist.browser = hers
    assert chemist.post("answer", answer="stirring").status_code == 409


def test_a_run_that_a_program_queued_goes_to_the_first_device_that_answers(site, browser):
    token = {"Authorization": f"Bearer {site.hub.credentials.token}"}
    queued = site.stranger().post("/v1/titrations", json=SAMPLE | {"bench": "phone"}, headers=token)
    chemist = Chemist(browser, site.store, site.work, queued.json()["id"])
    chemist.begins().sees("dose")
    chemist.browser = site.paired()
    chemist.sees("not_yours")


@FOR_ROWS
def test_a_row_belongs_to_its_device_too(row, site):
    chemist = row(operator="A. Chemist")
    doses, chemist.browser = chemist.page, site.paired()
    assert chemist.press("All are in").page.status_code == 409
    assert chemist.volumes == [[], [], []] and "A. Chemist" in chemist.reload().text
    assert "may be in already" in chemist.press("Yes, I have these vials").text
    assert chemist.press("All are in", on=doses).volumes == [[1], [1], [1]]


@FOR_ROWS
def test_one_photograph_never_serves_two_rows(row):
    first, second = (row(once=once).press("All are in").stirs() for once in "12")
    photograph = row_photo(30, 30, 30)
    first.sends(photograph), second.sends(photograph)
    first.press("That is right")
    assert "another vial" in second.press("That is right").text
    assert "another vial" in second.sends(photograph).text
    assert [run.steps[0].state for run in second.runs] == [None] * 3


def test_one_photograph_never_serves_two_vials_but_a_repeated_send_is_no_fault(start, store):
    one, two, photograph = start().begins(), start().begins(), gauge_photo(30)
    for chemist in (one, two):
        chemist.answers("dose", "1")
        chemist.answers("stir", "stirring")
    one.sends(photograph)
    assert one.post("photograph", {"image": ("a.png", photograph)}).status_code == 200
    refusal = two.sends(photograph)
    assert refusal.status_code == 422 and "another vial" in text_of(refusal)
    assert stored_frames(store, two.id) == []


@pytest.mark.parametrize(("wrong_mg", "screen"), [(30, "dose"), (0, "end_point")])
def test_a_wrong_picture_is_retaken_and_then_serves_its_own_vial(start, site, wrong_mg, screen):
    chemist, other, wrong = start().begins(), start().begins(), gauge_photo(wrong_mg)
    for each in (chemist, other):
        each.answers("dose", "1")
        each.answers("stir", "stirring")
    chemist.sends(wrong)
    assert "Wrong picture?" in chemist.sees(screen)
    chemist.post("retake")
    site.work(chemist.id)
    assert chemist.post("retake").status_code in (200, 409)  # A double tap.
    chemist.sends(gauge_photo(0))
    chemist.answers("end_point", "yes")
    chemist.sees("ended")
    run = chemist.run
    assert (volumes(chemist), run.dose_in_doubt_ml, run.result.high_mg_ml) == ([1], None, None)
    assert "chemist_confirmed" in run.result.flags
    assert other.sends(wrong).status_code == 200


@FOR_ROWS
def test_a_rows_wrong_picture_is_retaken_for_each_vial_that_has_had_no_more(row, store):
    chemist = row().press("All are in").stirs().shows(30, 30, 0).press("No, solid is left")
    chemist.press("In: vial 1").press("Discard it, and take another")
    assert "Take it again, for vial 2" in chemist.text
    chemist.shows(30, 0, 30).press("Yes, vial 2 is clear")
    assert [len(each) for each in chemist.volumes] == [2, 1, 1]
    assert (chemist.runs[1].status, chemist.runs[1].dose_in_doubt_ml) == ("completed", None)
    assert all(stored_frames(store, each)[0].discarded for each in chemist.ids)


@pytest.mark.parametrize("typed", ["s", "stop", "u", "d", "900"])
def test_only_a_volume_counts_in_the_field_for_one(start, typed):
    chemist = start().begins()
    refusal = chemist.answers("dose", typed)
    assert refusal.status_code == 422 and not INNER_NAME.search(text_of(refusal))
    assert ("900 µL is 0.9 mL" in text_of(refusal)) == (typed == "900")
    assert (chemist.run.status, volumes(chemist)) == ("waiting", [])


@pytest.mark.parametrize("typed", ["900 µL", "900μl", "900 ul"])
def test_a_volume_may_be_in_microlitres(start, typed):
    chemist = start().begins()
    chemist.answers("dose", typed)
    chemist.sees(None)
    assert volumes(chemist) == [0.9]


def test_confirming_one_volume_confirms_no_other(start):
    chemist = start().begins()
    chemist.answers("dose", "4.5")
    assert chemist.post("answer", answer="3.5", sure="4.5").status_code == 422
    assert volumes(chemist) == []


def test_a_vial_id_skips_no_check_and_the_mass_can_be_put_right_there(start, site):
    chemist = start(vial_id="V-1", mass_mg="500")
    assert "weighed 500 mg" in chemist.sees("question")
    for bad in ("lots", "0", "90000"):
        refusal = chemist.post("mass", mass_mg=bad)
        assert refusal.status_code == 422 and not INNER_NAME.search(text_of(refusal))
    chemist.post("mass", mass_mg="50,5")
    site.work(chemist.id)
    assert "weighed 50.5 mg" in chemist.sees("question")
    chemist.begins().steps("1", 0).answers("end_point", "yes")
    chemist.sees("ended")
    assert chemist.run.mass_mg == 50.5 and 45 < chemist.run.result.low_mg_ml < 50.5


def test_the_form_keeps_who_and_what_and_offers_the_operator_again(start, browser):
    meta = {"operator": "A. Chemist", "lot": "L-2", "form": "II", "notes": "a little damp"}
    assert start(**meta).run.meta == meta
    assert start(lot="").run.meta == {}
    start(**meta)
    form = browser.get("/new").text
    assert 'value="A. Chemist"' in form and "L-2" not in form


@FOR_ROWS
def test_ending_a_rows_vial_at_its_dose_cancels_it(row):
    chemist = row().press("All are in").stirs().shows(30, 30, 30).press("End the whole row")
    assert {(run.status, run.dose_in_doubt_ml) for run in chemist.runs} == {("cancelled", None)}


def test_no_value_in_the_form_brings_out_an_inner_name(browser):
    numbers = [name for name, each in options_of(Submission, at=At.FORM).items() if each.unit]
    for name in numbers:
        for value in ("-1", "0.0001", "25", "900", "90000", "1e9"):
            page = browser.post("/new", data=SAMPLE | {name: value, "vial": "4ml"})
            assert not INNER_NAME.search(text_of(page)), (name, value, text_of(page)[:300])


@pytest.mark.parametrize("freed_by", ["discard", "void"])
def test_a_photograph_that_went_to_another_vial_cannot_be_brought_back(start, store, freed_by):
    one, two, photograph = start().begins(), start().begins(), gauge_photo(30)
    for chemist in (one, two):
        chemist.answers("dose", "1")
        chemist.answers("stir", "stirring")
    one.sends(photograph)
    one.sees("dose")
    [frame] = stored_frames(store, one.id)
    address, why = f"/frames/{frame.id}/discard", {"reason": "Not mine", "sure": "true"}
    one.browser.post(address if freed_by == "discard" else f"/runs/{one.id}/void", data=why)
    assert two.sends(photograph).status_code == 200
    if freed_by == "discard":
        assert "another vial" in text_of(one.browser.post(address, data=why | {"undo": "true"}))
        assert stored_frames(store, one.id)[0].discarded


def test_another_device_cannot_label_a_run_that_is_under_way(start, site, store):
    chemist = start().begins().steps("1", 30)
    chemist.sees("dose")
    address, clear = (
        f"/frames/{stored_frames(store, chemist.id)[0].id}/label",
        {"label": "dissolved"},
    )
    assert site.paired().post(address, data=clear).status_code == 409
    assert not chemist.run.amendments
    assert chemist.browser.post(address, data=clear).is_success and chemist.run.amendments
