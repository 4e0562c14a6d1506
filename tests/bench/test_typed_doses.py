"""A person at a terminal is the pump."""

from solscreen.titration.questions import Topic
from tests.bench.lab import PERSON
from tests.support.fake_bench import Answering


def test_an_unlikely_volume_counts_only_when_it_is_typed_again(make_lab):
    lab = make_lab().fill()
    lab.table["pump"] = {}
    lab.change("pump", **PERSON)
    typed = iter(["4.5", "3,5", "1200 µL", "4.5", "4.5"])

    def answer(question):
        if question.topic is not Topic.DOSE:
            return question.choices[0]
        if (line := next(typed, None)) is None:
            raise KeyboardInterrupt
        return line

    operator = Answering(answer)
    run = lab.go(lab.create(), operator=operator)
    assert [step.dose_ml for step in run.steps] == [1.2, 4.5]
    queries = [each.text for each in operator.asked if "type it again" in each.text]
    assert len(queries) == 3 and "You typed 3.5 mL, and 1 mL was asked for" in queries[1]


def test_a_stray_letter_does_not_end_a_run(make_lab):
    lab, typed = make_lab().fill(), iter(["s", "sto", "y"])
    operator = Answering(lambda question: next(typed))
    assert lab.go(lab.create(vial_id=None), operator=operator).status == "completed"
