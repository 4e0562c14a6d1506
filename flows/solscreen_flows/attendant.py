"""Whoever watches a run and answers its questions."""

from solscreen.titration.history import Step
from solscreen.titration.questions import Question
from solscreen.titration.verdict import State


class Attendant:
    """Nobody. A terminal overrides what it can do."""

    at_hand = False
    """Whether to wait for an answer. If not, a question pauses the run until `resume`."""

    def doing(self, text: str, seconds: float | None = None) -> None:
        """What is under way, and how long it takes if that is known."""

    def step_done(self, number: int, step: Step, state: State) -> None: ...

    def tell(self, text: str) -> None: ...

    def show(self, question: Question) -> None: ...

    def reply(self, wait_s: float) -> str | None:
        """What was typed since `show`, waiting at most this long."""
        return None
