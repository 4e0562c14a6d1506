"""A run's result with people's labels in place of the verdicts. Nothing is written."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from solscreen.runs.methods import result_of
from solscreen.titration.history import OperatorReply, Step
from solscreen.titration.questions import NO, YES, Topic
from solscreen.titration.result import Result
from solscreen.titration.verdict import State
from solscreen_db.corrections import StoredFrame
from solscreen_db.tables import Run


def labelled_state(frame: StoredFrame) -> State | None:
    if frame.correction is None:
        return None
    return State.DISSOLVED if frame.correction.label == "dissolved" else State.UNDISSOLVED


def deciding_frame(frames: Sequence[StoredFrame]) -> StoredFrame:
    """Of one step's frames, the last that shows anything."""
    showing = [frame for frame in frames if frame.correction or frame.state is not State.UNUSABLE]
    return (showing or frames)[-1]


def reviewed_result(
    run: Run, steps: Sequence[Step], frames: Sequence[StoredFrame]
) -> Result | None:
    """A label on a step's deciding frame settles the step, as the chemist's word does in a run.

    A label on an earlier frame replaces that verdict alone, and the rules weigh the step again.
    """
    original, steps = result_of(run, steps), deepcopy(steps)
    for frame in frames:
        if (state := labelled_state(frame)) is None:
            continue
        step, clear = steps[frame.step - 1], state is State.DISSOLVED
        sight = step.sights[frame.number - 1]
        step.sights[frame.number - 1] = replace(
            sight, state=state, reason=None, solid=0.0 if clear else sight.solid
        )
        if frame is deciding_frame([each for each in frames if each.step == frame.step]):
            step.answers.append(
                OperatorReply(Topic.END_POINT, YES if clear else NO, len(step.sights))
            )
    result = result_of(run, steps)
    if result is None:
        return None
    # These flags say who decided at the bench: a label adds none, and voids them if it moves that.
    stands = original and original.first_clear_ml == result.first_clear_ml
    said = original.flags if original and stands else ()
    flags = (f for f in result.flags if f in said or not f.startswith(("chemist_", "program_")))
    return replace(result, flags=tuple(flags))
