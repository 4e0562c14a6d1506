"""What a titration can do next."""

from dataclasses import dataclass

from solscreen.titration.questions import Question


@dataclass(frozen=True)
class Dose:
    ml: float


@dataclass(frozen=True)
class Look:
    """Stir for this long, if at all, then pause the stirrer and take a photograph."""

    stir_s: float
    view: int = 0
    """Where an arm should hold the camera; it changes after an unsure look."""


@dataclass(frozen=True)
class Finish:
    why: str


Action = Dose | Look | Question | Finish
