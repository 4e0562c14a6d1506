"""A person whom a paired phone leads, and the tablet under their flask."""

from typing import cast

from solscreen.bench.context import Context, Guide, Operator
from solscreen.bench.devices import Background, Declined, DeviceError, Stroke
from solscreen.bench.drivers.person import Person
from solscreen.titration.questions import DONE, Question, Topic

STIRRING = "stirring"
PHOTOGRAPH = "photograph"


class Phone(Person):
    """Pages know each of its prompts by the first choice."""

    may_decline = True

    def check(self) -> str:
        return "a person with a paired phone"

    def deliver(self, stroke: Stroke) -> float:
        text = f"Add {stroke.ml:g} mL of {self._solvent}, and say what really went in."
        try:
            answer = self._guide.offer(self._dose_question(text, stroke))
        except Declined:
            return 0.0
        return stroke.ml if answer == DONE else float(answer)

    def start_stirring(self) -> None:
        self._ask(Question(Topic.CHORE, "Start stirring or swirling.", (STIRRING,)))

    def capture(self) -> bytes:
        return self._guide.upload(Question(Topic.CHORE, "Take a photograph.", (PHOTOGRAPH,)))

    def _chore(self, text: str) -> None:
        self._ask(Question(Topic.CHORE, text, (DONE,)))

    def _ask(self, question: Question) -> str:
        return self._guide.ask(question)

    @property
    def _guide(self) -> Guide:
        return _as_guide(self._operator)


class Tablet:
    Settings = Person.Settings

    def __init__(self, settings: Person.Settings, context: Context) -> None:
        self._operator = context.operator

    def check(self) -> str:
        return "a paired browser's tablet page"

    def show(self, background: Background) -> None:
        """The page answers once it has painted the background."""
        text = f"The tablet must show the {background} background."
        _as_guide(self._operator).ask(Question(Topic.CHORE, text, (background,)))

    def close(self) -> None:
        pass


def _as_guide(operator: Operator | None) -> Guide:
    if not hasattr(operator, "upload"):
        raise DeviceError("A browser takes part only in a run, under `solscreen serve --phone`.")
    return cast(Guide, operator)
