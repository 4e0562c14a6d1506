"""A phone asks for a blank once for a scene, and a chemist's word makes references too."""

import pytest
from sqlalchemy import text

from solscreen.runs.amending import label
from solscreen_db.corrections import stored_frames
from tests.support.comparing import lit, make_gauge_compare
from tests.support.gauge import gauge_photo

BLANK_MG = 0.01


@pytest.fixture
def given(monkeypatch):
    return make_gauge_compare(monkeypatch)


def shows_blank(chemist, photograph=None):
    chemist.answers("blank", "ready")
    chemist.sees("blank_photograph")
    chemist.post("photograph", files={"image": ("b.png", photograph or gauge_photo(BLANK_MG))})
    return chemist


def test_the_first_run_asks_for_a_blank_and_the_next_does_not(given, start, store):
    first = shows_blank(start().begins()).steps("1", 30).steps("0.3", 0)
    assert "looks clear" in first.sees("end_point")
    assert given[-1] == {"blanks": [BLANK_MG], "solids": [], "earlier": [30]}
    first.post("answer", answer="yes")
    first.sees("ended")
    with store.session() as session:
        recorded = session.execute(text("SELECT role FROM verdict_references ORDER BY role"))
        assert [role for (role,) in recorded] == ["blank", "blank", "earlier"]

    start().begins().steps("1", 20).sees("dose")
    assert given[-1] == {"blanks": [BLANK_MG, 0], "solids": [], "earlier": []}


def test_a_new_scene_asks_again_and_is_not_judged_by_the_old_blank(given, start):
    chemist = shows_blank(start().begins())
    chemist.answers("dose", "1")
    chemist.answers("stir", "stirring")
    chemist.sends(lit(gauge_photo(30), 250))
    assert "backdrop has changed" in chemist.sees("blank")
    assert given[-1]["blanks"] == []
    shows_blank(chemist, lit(gauge_photo(0.02), 250))
    chemist.answers("dose", "0.3")
    chemist.answers("stir", "stirring")
    chemist.sends(lit(gauge_photo(0), 250))
    chemist.sees("end_point")
    assert given[-1]["blanks"] == [0.02]


def test_each_size_of_vial_has_its_own_blank(given, start):
    shows_blank(start().begins()).steps("1", 30).sees(None)
    small = start(vial="hplc", mass_mg="8").begins()
    shows_blank(small, gauge_photo(0.02)).steps("0.2", 5).sees(None)
    assert given[-1]["blanks"] == [0.02]
    start(vial="20ml").begins().steps("1", 20).sees(None)
    assert given[-1]["blanks"] == [BLANK_MG]


def test_a_sample_sent_in_place_of_the_blank_is_not_kept(given, start):
    chemist = shows_blank(start().begins(), gauge_photo(30))
    assert "seems to show solid" in chemist.sees("question")
    chemist.post("answer", answer="no")
    chemist.answers("blank", "skip")
    chemist.steps("1", 30).steps("0.3", 20).sees("dose")
    assert given[-1]["blanks"] == []


def test_answers_and_labels_are_references_until_taken_back(given, start, store):
    chemist = shows_blank(start().begins()).steps("1", 40).steps("0.3", 1)
    chemist.answers("end_point", "no")
    chemist.steps("0.3", 5).answers("dose", "judge")
    assert given[-1]["solids"] == [1]
    chemist.answers("end_point", "yes")  # Its 5 mg may have gone after the photograph.
    chemist.sees("ended")
    thick, faint, _ = stored_frames(store, chemist.id)
    label(store, [thick], "cloudy", "Jo")
    label(store, [faint], "none", "Jo")
    start().begins().steps("1", 30).sees("dose")
    assert given[-1] == {"blanks": [BLANK_MG], "solids": [40], "earlier": []}
