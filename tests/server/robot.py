"""A robot written from the table of actions alone. It answers a question with the first choice."""

from solscreen.bench.simulator.vial import Sample
from tests.support.gauge import GaugedVial, gauge_photo

RUNS = "/v1/titrations"
SAMPLE = {"solute": "caffeine", "solvent": "ethanol", "mass_mg": 50, "bench": "external"}
_MOST_ACTIONS = 150


class Robot:
    def __init__(self, http, mg_ml=34, **more):
        self.http, self.vial, self.done = http, GaugedVial(Sample(50, mg_ml)), []
        self.references = {"blank": 0, "solid": 3}
        """The mg of solid that each shows."""
        request = SAMPLE | {"backend": "gauge", "closed_vials": True, "step_percent": 100} | more
        response = http.post(RUNS, json=request)
        assert response.status_code == 202, response.text
        self.id = response.json()["id"]
        self.url = f"{RUNS}/{self.id}"

    def next(self):
        return self.http.get(f"{self.url}/next").json()

    def run(self):
        return self.http.get(self.url).json()

    def do(self, action):
        """Returns the form that reports it."""
        self.done.append(action)
        assert len(self.done) < _MOST_ACTIONS, "it never ends"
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
        return {"image": [self.photograph(action["of"]) for _ in range(action["frames"])]}

    def photograph(self, of):
        if of == "sample":
            return self.vial.photograph()
        return gauge_photo(self.references[of], liquid_ml=5)

    def send(self, action, form):
        files = [("image", ("vial.png", image)) for image in form.get("image", [])]
        data = {"number": action["number"]} | {k: v for k, v in form.items() if k != "image"}
        return self.http.post(f"{self.url}/report", data=data, files=files or None)

    def step(self, action, times=1):
        form = self.do(action)
        answers = [self.send(action, form) for _ in range(times)]
        assert {(each.status_code, each.text) for each in answers} == {(200, answers[0].text)}
        return answers[0].json()

    def until(self, kind, times=1):
        action = self.next()
        while action["action"] != kind:
            action = self.step(action, times)
        return action

    def asked(self, kind, field):
        return [action[field] for action in self.done if action["action"] == kind]

    def is_booked_truly(self, run):
        truth, result = self.vial.sample.solubility_at(self.vial.temperature_c), run["result"]
        exact = abs(run["steps"][-1]["volume_ml"] - self.vial.liquid_ml) < 1e-5
        return exact and result["low_mg_ml"] <= truth <= (result["high_mg_ml"] or truth)
