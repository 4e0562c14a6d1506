"""Somebody else's robot, over HTTP."""

import pytest

from solscreen.bench.simulator.vial import Sample
from tests.support.gauge import GaugedVial, gauge_photo

RUNS = "/v1/titrations"
SAMPLE = {"solute": "caffeine", "solvent": "ethanol", "mass_mg": 50, "bench": "external"}


class Robot:
    def __init__(self, hook, mg_ml=28, **more):
        self.hook, self.vial = hook, GaugedVial(Sample(50, mg_ml))
        response = hook.post(RUNS, json=SAMPLE | {"backend": "gauge", "closed_vials": True} | more)
        assert response.status_code == 202, response.text
        self.url = f"{RUNS}/{response.json()['id']}"

    def next(self):
        return self.hook.get(f"{self.url}/next").json()

    def do(self, action):
        """Returns the form that reports it."""
        kind = action["action"]
        if kind == "dose":
            self.vial.add(action["ml"])
            return {"ml": action["ml"]}
        if kind == "stir":
            self.vial.advance(action["seconds"], True)
            self.vial.advance(action["settle_s"], False)
            return {"seconds": action["seconds"]}
        if kind == "set_temperature":
            self.vial.temperature_c = action["celsius"]
            return {"celsius": action["celsius"]}
        if kind == "ask":
            return {"answer": action["choices"][0]}
        shown = {"blank": lambda: gauge_photo(0, liquid_ml=5), "solid": lambda: gauge_photo(3)}
        take = shown.get(action["of"], self.vial.photograph)
        return {"image": [take() for _ in range(action["frames"])]}

    def send(self, action, form):
        files = [("image", ("vial.png", image)) for image in form.get("image", [])]
        data = {"number": action["number"]} | {k: v for k, v in form.items() if k != "image"}
        return self.hook.post(f"{self.url}/report", data=data, files=files or None)

    def until(self, kind, times=1):
        action = self.next()
        while action["action"] != kind:
            form = self.do(action)
            answers = [self.send(action, form) for _ in range(times)]
            assert {(each.status_code, each.text) for each in answers} == {(200, answers[0].text)}
            action = answers[0].json()
        return action


@pytest.mark.parametrize("more", [{}, {"temperature_c": 40}])
def test_a_robot_titrates_and_a_repeated_report_changes_nothing(hook, more):
    robot = Robot(hook, **more)
    run = robot.until("finish", times=2)["run"]
    truth = robot.vial.sample.solubility_at(more.get("temperature_c", 25))
    assert (run["status"], run["reported_by"]) == ("completed", "program")
    assert run["result"]["low_mg_ml"] <= truth <= run["result"]["high_mg_ml"]
    assert run["steps"][-1]["volume_ml"] == pytest.approx(robot.vial.liquid_ml)
    assert robot.next()["run"] == run
