from solscreen.runs import service, status
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.reporting import exchange
from solscreen.runs.reporting.report import Report
from solscreen.runs.request import TitrationRequest
from solscreen.titration.status import Status
from solscreen_db import actions
from solscreen_db.records import read_run
from tests.support.gauge import gauge_photo
from tests.web.site import text_of


def submitted(store, bench, solute="AB-1", **more):
    sample = {"solute": solute, "solvent": "CD-2", "mass_mg": 50, "backend": "gauge"}
    run = plan_run(store.home, TitrationRequest(bench=bench, **sample | more))
    service.submit(store, run)
    return run


def on_the_rack(store, solute, station):
    run = submitted(store, "simulator-rack", solute, station=station, sim_solubility_mg_ml=20)
    status.move(store, run.id, Status.INTERRUPTED, "It was paused.")


def test_a_hundred_runs_of_a_program_are_counted_and_hide_no_other_bench(browser, store):
    on_the_rack(store, "seventh", 7)
    on_the_rack(store, "second", 2)
    runs = [submitted(store, "external") for _ in range(100)]
    exchange.next_action(store, runs[-1])
    live = text_of(browser.get("/"))
    assert "has 100 runs open" in live and "cannot halt its hardware" in live
    assert "And 92 more" in live and "a photograph of the sample" in live
    assert live.index("Station 2 second") < live.index("Station 7 seventh")
    assert actions.latest(store, runs[-2].id) is None


def test_a_browser_cannot_answer_for_a_program(browser, store):
    run = submitted(store, "external")
    action = exchange.next_action(store, run)
    action = exchange.report(store, run, action.number, Report(image=[gauge_photo(50)]))
    exchange.report(store, run, action.number, Report(ml=0))
    page = browser.get(f"/runs/{run.id}/guide")
    assert "an answer to “Nothing went in" in text_of(page) and "/answer" not in page.text
    answer = {"number": read_run(store, run.id).question.number, "answer": "continue"}
    assert browser.post(f"/runs/{run.id}/answer", data=answer).status_code == 409
    assert read_run(store, run.id).question
    browser.post(f"/runs/{run.id}/end")
    assert read_run(store, run.id).status == "cancelled"
