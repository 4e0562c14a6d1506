"""Pages use a chemist's words, and every door says the same of a run."""

import re
import threading

import pytest
from fastapi.testclient import TestClient

from solscreen.cli.describe import heading, outcome
from solscreen.pages.run_page import run_report
from solscreen.server.app import create_app
from solscreen.server.state import open_app_state
from solscreen.titration.protocol import TitrationSettings
from solscreen_db.records import read_run
from tests.server.robot import Robot
from tests.support.stored_runs import stored_run
from tests.web.site import text_of

INNER_NAME = re.compile(r"\b[a-z]+_[a-z_]+\b|--[a-z]")
FORM = {"solute": "caffeine", "solvent": "water", "mass_mg": "50"}


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"first_ml": "0.01"}, "“First dose” must be at least 0.05 mL"),
        ({"first_ml": "30"}, "“First dose” must be less than “Capacity”"),
        ({"mass_mg": "0"}, "“Mass”: should be greater than 0"),
        ({"solute": "AB-1", "bench": "simulator"}, "Give one with “Simulated solubility”"),
    ],
)
def test_the_form_names_a_fault_by_its_label(browser, typed, said):
    text = text_of(browser.post("/new", data=FORM | typed))
    assert said in text and not INNER_NAME.search(text)


@pytest.mark.parametrize(
    ("row", "said"), [("0", "Mass: should be greater"), ("lots", "Mass must be a number")]
)
def test_a_sheets_fault_is_named_by_its_column(browser, row, said):
    plan = ("plan.csv", f"Solute,Solvent,Mass (mg)\ncaffeine,water,{row}\n")
    text = text_of(browser.post("/campaigns/new", files={"plan": plan}))
    assert said in text and not INNER_NAME.search(text)


def test_a_run_on_a_rack_shows_its_station_and_labelled_settings(store, gauged):
    run_id = stored_run(store, bench="simulator-rack", station=7, step_percent=100)
    run, page = read_run(store, run_id), run_report(store, run_id)
    assert "simulator-rack, station 7" in heading(run)
    assert re.search(r"<h1>.*station 7.*</h1>", page)
    assert "Doses in multiples of" in page and "program" not in outcome(run)
    assert not [name for name in TitrationSettings.model_fields if "_" in name and name in page]


def test_where_a_program_did_the_work_no_chemist_is_credited(store, gauged):
    store.home.config_file.write_text("[protocols.default]\nby_hand = true\n")
    state = open_app_state(store, threading.Event())
    token = {"Authorization": f"Bearer {state.credentials.token}"}
    robot = Robot(TestClient(create_app(state), headers=token))
    assert robot.until("finish")["run"]["result"]["flags"][-1].startswith("program_")
    for text in outcome(read_run(store, robot.id)), run_report(store, robot.id):
        assert "A program did the work" in text
        assert "chemist" not in re.sub(r"(?s)<style.*</style>", "", text).lower()
