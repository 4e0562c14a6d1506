import math
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from solscreen.answers import wording
from solscreen.answers.curves import curves
from solscreen.answers.pooling import Finding, pool
from solscreen.answers.ranking import ranked
from solscreen.titration.compound import Composition, Compound, Part

CAFFEINE, WATER = Compound("caffeine", cas="58-08-2"), Compound("water", cas="7732-18-5")
_ids = count()


def found(low, high, solvent=WATER, celsius=25, source="measured", **more):
    run_id = more.pop("run_id", str(next(_ids)))
    return Finding(run_id, source, CAFFEINE, solvent, celsius, low, high, **more)


@pytest.mark.parametrize(
    ("brackets", "pooled", "disagree"),
    [
        ([(4, 5), (4.9, 6)], ("between", 4, 6), False),
        ([(4, 5), (7, 8)], ("between", 4, 8), True),
        ([(4, 5), (4.5, 6), (5.5, 7)], ("between", 4, 7), True),
        ([(40, None), (50, None)], ("at_least", 40, None), False),
        ([(None, 2), (None, 3)], ("below", None, 3), False),
        ([(40, None), (200, 230)], ("between", 200, 230), False),
        ([(5, None), (None, 8)], ("between", 5, 8), False),
        ([(4, 5), (50, None)], ("at_least", 4, None), True),
        ([(None, 3), (50, None)], (None, None, None), True),
        ([(4, 5), (None, None)], ("between", 4, 5), False),
        ([(None, None)], (None, None, None), False),
    ],
)
def test_bounds_stay_bounds(brackets, pooled, disagree):
    [answer] = pool(found(*bracket) for bracket in brackets)
    assert (answer.kind, answer.low_mg_ml, answer.high_mg_ml) == pooled
    assert answer.disagree == disagree
    assert answer.replicates == sum(map(any, brackets))


def test_the_spread_is_of_the_two_sided_brackets_alone():
    [answer] = pool([found(4, 16), found(9, 16), found(5, None)])
    assert answer.spread_percent == pytest.approx(100 * math.sqrt(8) / 10, abs=0.05)
    assert pool([found(4, 16), found(5, None)])[0].spread_percent is None


def test_a_refinement_narrows_its_vial_and_is_no_replicate():
    [answer] = pool([found(40, None, run_id="a"), found(None, 44, refines="a")])
    assert (answer.low_mg_ml, answer.high_mg_ml, answer.replicates) == (40, 44, 1)
    [clash] = pool([found(40, 60, run_id="a"), found(20, 22, refines="a")])
    assert (clash.low_mg_ml, clash.high_mg_ml, clash.disagree) == (20, 60, True)


def test_only_like_is_pooled_with_like():
    def premix(basis):
        parts = (Part("ethanol", "64-17-5", 70), Part("water", "7732-18-5", 30))
        return Compound(f"mix {basis}", composition=Composition(basis, parts))

    answers = pool(
        [
            found(4, 5),
            found(4, 5, Compound("H2O", cas=WATER.cas), measured_c=25.6),
            found(4, 5, source="simulated"),
            found(4, 5, source="replayed"),
            found(4, 5, celsius=26),
            found(4, 5, measured_c=21.8),
            found(4, 5, premix("v/v")),
            found(4, 5, premix("w/w")),
        ]
    )
    assert [answer.replicates for answer in answers] == [2, 1, 1, 1, 1, 1, 1]
    assert (answers[0].solvent, answers[4].temperature_c) == ("water", 22)


def test_overlapping_brackets_share_their_ranks():
    brackets = {"a": (9, 11), "b": (None, None), "c": (100, None), "d": (10, 13), "e": (None, 1)}
    answers = ranked(pool(found(*bounds, Compound(name)) for name, bounds in brackets.items()))
    assert [(answer.solvent, wording.rank(answer)) for answer in answers] == [
        *[("c", "1"), ("d", "2 to 3"), ("a", "2 to 3"), ("e", "4"), ("b", "")]
    ]


_SIDE = st.none() | st.floats(1, 3)


@given(st.lists(st.tuples(st.floats(1, 100), _SIDE, _SIDE), max_size=8, unique_by=lambda t: t[0]))
def test_the_true_rank_is_always_among_those_given(solvents):
    findings = [
        found(below and truth / below, above and truth * above, Compound(repr(truth)))
        for truth, below, above in solvents
        if below or above
    ]
    order = sorted((float(each.solvent.name) for each in findings), reverse=True)
    for answer in ranked(pool(findings)):
        assert answer.best_rank <= order.index(float(answer.solvent)) + 1 <= answer.worst_rank


def test_a_curve_brackets_the_enthalpy():
    def truth(celsius):
        return 20 * math.exp(30_000 / 8.314 * (1 / 298.15 - 1 / (celsius + 273.15)))

    series = [found(truth(c) / 1.04, truth(c) * 1.06, celsius=c) for c in (45, 25, 35)]
    [curve] = curves(pool([*series, found(1, 2, Compound("other"))]))
    assert [point.temperature_c for point in curve.points] == [25, 35, 45]
    assert 25 < curve.low_enthalpy_kj_mol < 30 < curve.high_enthalpy_kj_mol < 35

    [open_ended] = curves(pool([series[1], found(truth(45) / 1.1, None, celsius=45)]))
    assert "at least" in wording.enthalpy(open_ended)
    [bent] = curves(pool([*series, found(5, 6, celsius=40)]))
    assert (bent.straight, bent.low_enthalpy_kj_mol) == (False, None)


@pytest.mark.parametrize(
    ("bracket", "said"),
    [((10.2, None), "reaches 10"), ((None, 9), "does not reach 10"), ((9, 11), "cannot be told")],
)
def test_a_threshold_is_answered_only_by_a_bracket_on_one_side(bracket, said):
    assert wording.threshold(pool([found(*bracket, threshold_mg_ml=10)])[0]).startswith(said)
