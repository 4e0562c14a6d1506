import math
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import beta

from solscreen.titration.verdict import State, Verdict
from solscreen.vision.examples import Example
from solscreen.vision.scores import Judged, grouped_interval, mistakes, score
from solscreen.vision.tally import Tally, tally


def judged(label, state, p_dissolved=None, detail=None):
    verdict = Verdict(State(state), detail, p_dissolved=p_dissolved)
    return Judged(Example(Path("a.png"), label, "day"), verdict)


CASES = [
    judged("dissolved", "dissolved", 0.9),
    judged("dissolved", "unsure", 0.6),
    judged("dissolved", "undissolved", 0.1, "cloudy"),
    judged("cloudy", "undissolved", 0.1, "cloudy"),
    judged("particles", "undissolved", 0.2, "cloudy"),
    judged("particles", "dissolved", 0.9),
    judged("undissolved", "undissolved", 0.0, "cloudy"),
    judged("undissolved", "unusable"),
]


def test_figures_worked_by_hand():
    scores = score(CASES)
    assert (scores.accuracy, scores.accuracy_when_forced) == (4 / 8, 5 / 8)
    assert scores.accuracy_when_decided == 4 / 6
    assert (scores.false_dissolved, scores.false_dissolved_rate) == (1, 1 / 5)
    assert scores.unsure_share == scores.unusable_share == 1 / 8
    likelihood = 0.9 * 0.6 * 0.1 * 0.9 * 0.8 * 0.1
    assert scores.cross_entropy == pytest.approx(-math.log(likelihood) / 7)
    assert {name: (each.recall, each.precision) for name, each in scores.classes.items()} == {
        "dissolved": (1 / 3, 1 / 2),
        "undissolved": (3 / 5, 3 / 4),
        "cloudy": (1, 1 / 3),
        "particles": (0, None),
    }
    assert scores.confusion["particles"]["dissolved"] == 1
    assert sum(sum(row.values()) for row in scores.confusion.values()) == 8


def test_a_false_dissolved_is_the_worst_mistake():
    assert mistakes(CASES)[:2] == [CASES[5], CASES[2]]


def test_with_one_photograph_a_group_the_interval_is_jeffreys():
    interval = grouped_interval((str(index), index < 17) for index in range(20))
    assert interval == pytest.approx(beta.ppf([0.025, 0.975], 17.5, 3.5), abs=0.01)


def test_more_photographs_of_the_same_groups_do_not_narrow_it():
    few = [(str(group), group > 0) for group in range(6)]
    assert grouped_interval(few * 50) == pytest.approx(grouped_interval(few))


def test_the_interval_covers_the_truth_when_groups_differ():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(60):
        outcomes = [
            (str(group), bool(hit))
            for group, chance in enumerate(rng.beta(1.6, 0.4, 12))
            for hit in rng.random(rng.integers(3, 40)) < chance
        ]
        low, high = grouped_interval(outcomes)
        covered += low <= 0.8 <= high
    assert covered >= 55


def test_a_tally_counts_each_kind_of_error():
    clear = [State.DISSOLVED, State.UNDISSOLVED, State.UNSURE]
    solid = [State.DISSOLVED, State.DISSOLVED, State.UNDISSOLVED, State.UNUSABLE]
    scores = tally([(True, state) for state in clear] + [(False, state) for state in solid])
    assert scores == Tally(3, 4, falsely_dissolved=2, falsely_undissolved=1, undecided=2)
    assert scores.right == 2
