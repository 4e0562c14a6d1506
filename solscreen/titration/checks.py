"""What the camera says of the bench itself: the vial is stirred, and the doses arrive."""

from collections.abc import Sequence

from solscreen.titration.actions import Look
from solscreen.titration.history import Step
from solscreen.titration.levels import PORES_ML_PER_MG, level_fault
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import CONTINUE, STOP, Question, Topic
from solscreen.titration.verdict import State

STIRRED = "stirred"
"""The operator's word that the camera misses the stirring."""

_SURELY_WET = 2
"""In first doses, beside what the powder soaks up."""

_LEVEL_FAULTS = {
    "dry": "The vial still looks dry. The line may be dry, or miss the vial.",
    "stalled": "The liquid's level has not risen with the last doses. The line may be dry, or "
    "miss the vial.",
    "fell": "The liquid's level has fallen. The vial may leak, or solvent may have evaporated.",
}


def wants_burst(step: Step) -> bool:
    """At the second look, which has the first to compare with, and where clear is confirmed."""
    doubted = any(sight.stirred is False or sight.state is State.DISSOLVED for sight in step.sights)
    return doubted or sum(sight.state is not State.UNUSABLE for sight in step.sights) == 1


def check_stirring(protocol: TitrationSettings, steps: Sequence[Step]) -> Question | Look | None:
    step = steps[-1]
    if _is_unstirred(steps):
        return Question(
            Topic.STIRRING,
            "Nothing moves in the vial while the stirrer is on. Check that it has a stir bar, and "
            f"that the bar turns. Continue once you have put that right, answer {STIRRED} if it "
            "was being stirred all along, or stop with the bounds so far.",
            (CONTINUE, STIRRED, STOP),
        )
    mended = step.answer(Topic.STIRRING)
    if mended and mended.text == CONTINUE and mended.after_sights == len(step.sights):
        return Look(protocol.wait_s)  # The time so far did nothing.
    return None


def check_level(
    protocol: TitrationSettings, mass_mg: float, steps: Sequence[Step]
) -> Question | None:
    fault = _level_fault(protocol, mass_mg, steps)
    surely_wet_ml = _SURELY_WET * protocol.first_ml + PORES_ML_PER_MG * mass_mg
    if steps[-1].volume_ml >= surely_wet_ml and _was_never_wet(protocol, steps):
        fault = ("dry", 0)
    if not fault:
        return None
    return Question(
        Topic.LEVEL,
        f"{_LEVEL_FAULTS[fault[0]]} Continue only if the vial really holds "
        f"{steps[-1].volume_ml:g} mL. Otherwise stop, with the bounds from before the fault.",
        (CONTINUE, STOP),
    )


def trusted_steps(
    protocol: TitrationSettings, mass_mg: float, steps: Sequence[Step]
) -> Sequence[Step]:
    """Without those that were not stirred, or whose volume is in doubt."""
    if _was_never_wet(protocol, steps):
        return []
    if fault := _level_fault(protocol, mass_mg, steps):
        return steps[: fault[1]]
    return steps[:-1] if steps and _is_unstirred(steps) else steps


def _is_unstirred(steps: Sequence[Step]) -> bool:
    """A clear vial has nothing in it to move, and needs no stirring."""
    if _last_answered(steps, Topic.STIRRING, STIRRED) is not None:
        return False
    mended = steps[-1].answer(Topic.STIRRING)
    since = mended.after_sights if mended and mended.text == CONTINUE else 0
    watched = [sight for sight in steps[-1].sights[since:] if sight.stirred is not None]
    return bool(watched) and not watched[-1].stirred and watched[-1].state is not State.DISSOLVED


def _level_fault(
    protocol: TitrationSettings, mass_mg: float, steps: Sequence[Step]
) -> tuple[str, int] | None:
    vouched = _last_answered(steps, Topic.LEVEL, CONTINUE)
    start = 0 if vouched is None else vouched + 1
    readings = [(step.volume_ml, step.sights[-1].rise) for step in steps[start:] if step.sights]
    fault = level_fault(readings, protocol.capacity_ml, mass_mg)
    return fault and (fault[0], start + fault[1])


def _was_never_wet(protocol: TitrationSettings, steps: Sequence[Step]) -> bool:
    """A line that is dry from the start leaves no level to follow."""
    if protocol.by_hand or protocol.recording:
        return False
    if _last_answered(steps, Topic.LEVEL, CONTINUE) is not None:
        return False
    sights = [sight for step in steps for sight in step.sights]
    if any(sight.state is State.DISSOLVED for sight in sights):
        return False
    return max((sight.level for sight in sights if sight.level is not None), default=None) == 0


def _last_answered(steps: Sequence[Step], topic: Topic, text: str) -> int | None:
    said = (i for i, step in enumerate(steps) if (a := step.answer(topic)) and a.text == text)
    return max(said, default=None)
