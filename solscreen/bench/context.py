"""What a driver is given beside its own settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from solscreen.bench.clock import Clock
from solscreen.chemistry.compounds import same_compound
from solscreen.titration.questions import Question


class Operator(Protocol):
    def ask(self, question: Question) -> str:
        """Wait for the answer, in the form that `Question.read` gives."""

    def tell(self, text: str) -> None: ...


class Guide(Operator, Protocol):
    """A run's operator, who may turn a chore down. Both of these then raise `Declined`."""

    def offer(self, question: Question) -> str: ...

    def upload(self, question: Question) -> bytes:
        """The photograph that is sent in answer."""


@dataclass(frozen=True)
class Context:
    name: str
    """What messages call this device."""
    clock: Clock
    state_dir: Path
    """The bench's own folder, for what must outlive a crash."""
    operator: Operator | None = None

    def command(self, name: str) -> str:
        """For messages. It names the bench, since the default one may be another."""
        return f"solscreen bench {name} --bench {self.state_dir.name}"

    def route(self, name: str) -> str:
        """The same over HTTP."""
        return f"POST /v1/benches/{self.state_dir.name}/{name}"

    def same_solvent(self, a: str, b: str) -> bool:
        return same_compound(a, b)
