import pytest
from hypothesis import given
from hypothesis import strategies as st

from solscreen.errors import BadInput
from solscreen.titration.compound import Compound
from solscreen.titration.questions import CONTINUE, DONE, STOP, UNKNOWN, Question, Topic
from solscreen.titration.units import round_down, round_up, span, usp_term
from tests.titration.script import CLEAR, EXACT, PLENTY, recorded


def test_other_units_by_hand_calculation():
    solute = Compound("A", molar_mass_g_mol=200)
    solvent = Compound("B", molar_mass_g_mol=40, density_g_ml=0.8)
    script = recorded([1, 2], [PLENTY, CLEAR], mass_mg=200, **EXACT)
    result = script.result(solute, solvent)
    assert (result.low_mol_l, result.high_mol_l) == (0.5, 1)
    assert (result.low_g_100g, result.high_g_100g) == (12.5, 25)
    assert (result.low_mole_fraction, result.high_mole_fraction) == (0.0243, 0.0477)  # 1/41, 1/21

    unknown_solute = script.result(Compound("AB-1"), solvent)
    assert (unknown_solute.low_mol_l, unknown_solute.low_mole_fraction) == (None, None)
    assert unknown_solute.low_g_100g == 12.5


@pytest.mark.parametrize(
    ("low", "high", "term"),
    [
        (4, 5, "slightly soluble"),
        (9, 11, "slightly soluble to sparingly soluble"),
        (34, 100, "soluble"),
        (1001, None, "very soluble"),
        (50, None, "at least soluble"),
        (None, 2.5, "at most slightly soluble"),
        (None, 0.1, "practically insoluble"),
    ],
)
def test_usp_terms(low, high, term):
    assert usp_term(low, high) == term


@given(st.floats(1e-9, 1e9))
def test_rounding_only_widens_and_by_under_one_percent(value):
    assert 0.99 * value <= round_down(value) <= value <= round_up(value) <= 1.01 * value


def test_a_span_keeps_its_digits():
    assert span(4.1, 1230.0) == "4.10 to 1230"
    assert span(None, 0.0000123) == "below 0.0000123"
    assert span(100.0, None) == "at least 100"


VOLUME = Question(Topic.DOSE, "How much?", (UNKNOWN,), "mL", most=2)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("0,5", "0.5"),
        (" 0.5 ML", "0.5"),
        ("0,125", "0.125"),
        ("Unknown", UNKNOWN),
        ("50 µL", "0.05"),
    ],
)
def test_answers_as_people_type_them(typed, read):
    assert VOLUME.read(typed) == read


@pytest.mark.parametrize("typed", ["", "nan", "-1", "500", "1,250", "half", "0.5 mg", "U"])
def test_an_answer_is_never_guessed(typed):
    with pytest.raises(BadInput):
        VOLUME.read(typed)


def test_enter_alone_means_only_done():
    assert Question(Topic.CHORE, "Swirl.", (DONE,)).read("\n") == DONE
    with pytest.raises(BadInput):
        Question(Topic.LONG_GAP, "Go on?", (CONTINUE, STOP)).read("\n")
