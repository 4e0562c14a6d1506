"""A bench in memory that keeps its own count, and fails on cue."""

from solscreen.bench.bench import Bench
from solscreen.bench.devices import Stroke
from solscreen.bench.simulator.vial import Sample
from solscreen.runs.operator_ui import OperatorUI
from tests.support.gauge import GaugedVial


class FakeRig:
    solvents = None
    smallest_ml = 0.001
    sensor = "plate"

    def __init__(self, mass_mg=50, solubility_mg_ml=30, stroke_ml=100.0):
        self.vial = GaugedVial(Sample(mass_mg, solubility_mg_ml))
        self.stroke_ml = stroke_ml
        self.deliveries = {}
        self.marks = 0
        self.can_tell = True
        self.stirring = self.heating = False
        self.seconds = 0.0
        self.at = lambda point: None
        """Called at each point where something could go wrong."""

    def bench(self):
        return Bench(clock=self, pump=self, stirrer=self, camera=self, heater=self)

    def now(self):
        return self.seconds

    def sleep(self, seconds):
        self.at("sleep")
        self.seconds += seconds
        self.vial.advance(seconds, self.stirring)

    def ready(self, ml):
        self.at("ready")
        self.marks += 1
        return Stroke(min(ml, self.stroke_ml), str(self.marks), partial=ml > self.stroke_ml)

    def deliver(self, stroke):
        assert stroke.mark not in self.deliveries, "a stroke was sent twice"
        self.deliveries[stroke.mark] = 0.0
        for point in ("before dose", "mid dose"):
            self.at(point)
            self.vial.add(stroke.ml / 2)
            self.deliveries[stroke.mark] += stroke.ml / 2
        self.at("after dose")
        return stroke.ml

    def delivered(self, stroke):
        return self.deliveries.get(stroke.mark, 0.0) if self.can_tell else None

    def start_stirring(self):
        self.stirring = True

    def stop_stirring(self):
        self.stirring = False

    def heat_to(self, celsius):
        self.heating = True

    def heater_off(self):
        self.heating = False

    def temperature_c(self):
        return 25.0

    def capture(self):
        assert not self.stirring
        self.at("capture")
        return self.vial.photograph()

    def check(self):
        return "fake"

    def select(self, solvent):
        pass

    def stop(self):
        pass

    def close(self):
        pass


class Answering(OperatorUI):
    """An operator who answers with `answer(question)`."""

    at_hand = True

    def __init__(self, answer):
        self.answer = answer
        self.asked = []

    def show(self, question):
        self.asked.append(question)

    def reply(self, wait_s):
        return self.answer(self.asked[-1])
