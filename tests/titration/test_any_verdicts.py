from itertools import cycle

from hypothesis import given, settings
from hypothesis import strategies as st

from solscreen.titration.actions import Finish
from solscreen.titration.history import OperatorReply
from solscreen.titration.verdict import State
from tests.titration.script import CLEAR, UNSURE, UNUSABLE, Script, solid

SEEN = st.one_of(st.sampled_from([CLEAR, UNSURE, UNUSABLE]), st.floats(0, 5).map(solid))


@settings(max_examples=40)
@given(
    seen=st.lists(SEEN, min_size=1, max_size=40),
    mass_mg=st.floats(0.5, 4000),
    policy=st.sampled_from(["adaptive", "geometric", "fixed"]),
    aim=st.sampled_from(
        [
            {},
            {"usp_class": True},
            {"threshold_mg_ml": 30},
            {"expected_mg_ml": 1},
            {"few_steps": True},
        ]
    ),
    step_percent=st.floats(10, 100),
    capacity_ml=st.floats(5.5, 20),
    by_hand=st.booleans(),
    longest_wait_s=st.just(400),
)
def test_no_verdicts_overfill_or_cross_the_bounds(seen, mass_mg, aim, **protocol):
    verdicts = cycle(seen)
    script = Script(lambda step: next(verdicts), mass_mg, **protocol, **aim)
    for _ in range(10):
        if isinstance(action := script.run(), Finish):
            break
        step = script.steps[-1]
        step.answers.append(OperatorReply(action.topic, action.choices[0], len(step.sights)))

    assert script.history.volume_ml * 1.01 + mass_mg / 1000 <= protocol["capacity_ml"] + 1e-6
    assert all(step.sights[-1].state is not State.UNUSABLE for step in script.steps[:-1])
    result = script.result()
    if result and result.kind == "between":
        assert result.low_mg_ml < result.high_mg_ml
    if result and result.first_clear_ml and not protocol["by_hand"]:
        usable = [s.state for s in script.steps[-1].sights if s.state is not State.UNUSABLE]
        assert usable[-4:] == [State.DISSOLVED] * 4
