"""Picks the next action from the history, so that starting and resuming are the same thing."""

from collections.abc import Sequence

from solscreen.titration.actions import Action, Dose, Finish
from solscreen.titration.dosing import next_dose_ml, settable, smallest_dose_ml
from solscreen.titration.evidence import Outcome, weigh
from solscreen.titration.history import History, Step
from solscreen.titration.protocol import Protocol
from solscreen.titration.questions import CONTINUE, STOP, Question, Topic

_ENOUGH_TO_JUDGE = 0.95


def next_action(protocol: Protocol, mass_mg: float, history: History) -> Action:
    if history.stopped:
        return Finish("It was stopped before the end point, with the bounds so far.")
    if protocol.recording:
        return _replay(protocol, history)
    steps = history.steps
    room_ml = settable(protocol, protocol.most_solvent_ml(mass_mg) - history.volume_ml)
    if not steps:
        return Dose(settable(protocol, protocol.first_ml))
    if (owed_ml := min(room_ml, _owed_ml(protocol, steps[-1]))) >= smallest_dose_ml(protocol):
        return Dose(owed_ml)
    evidence = weigh(protocol, steps)
    if not isinstance(evidence, Outcome):
        return evidence
    if evidence is Outcome.CLEAR:
        return Finish("The solid dissolved.")
    if room_ml < smallest_dose_ml(protocol):
        return Finish("The vial is full.")
    if _unsure_streak(protocol, steps) >= protocol.unsure_steps:
        return Question(
            Topic.UNSURE,
            f"For {protocol.unsure_steps} steps in a row the backend could not tell whether "
            f"solid is left ({steps[-1].sights[-1].reason or 'too faint to call'}). Check the "
            "light and the vial and continue, or stop with the bounds so far.",
            (CONTINUE, STOP),
        )
    return Dose(min(room_ml, next_dose_ml(protocol, steps, unsure=evidence is Outcome.UNSURE)))


def _owed_ml(protocol: Protocol, step: Step) -> float:
    """What must still go in before the step's first look."""
    if step.sights:
        return 0.0
    if step.volume_ml < _ENOUGH_TO_JUDGE * protocol.first_ml:
        short_ml = settable(protocol, protocol.first_ml - step.volume_ml)
        return max(short_ml, smallest_dose_ml(protocol))
    return settable(protocol, step.owed_ml)


def _replay(protocol: Protocol, history: History) -> Action:
    """Plays every frame, since solid in a late one withdraws an earlier end point."""
    steps = history.steps
    if steps and not isinstance(evidence := weigh(protocol, steps), Outcome):
        return evidence
    if len(steps) == len(protocol.recording):
        return Finish("The recording has ended.")
    return Dose(round(protocol.recording[len(steps)].volume_ml - history.volume_ml, 6))


def _unsure_streak(protocol: Protocol, steps: Sequence[Step]) -> int:
    """Unsure steps in a row since the operator last said to go on."""
    end = len(steps)
    while end and not steps[end - 1].answer(Topic.UNSURE):
        if weigh(protocol, steps[:end]) is not Outcome.UNSURE:
            break
        end -= 1
    return len(steps) - end
