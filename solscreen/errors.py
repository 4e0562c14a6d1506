"""Faults that we can foresee. Each message is written for the user."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class SolscreenError(Exception):
    """Shown without a traceback; the command exits with 1."""


@dataclass(frozen=True)
class FieldName:
    """Stands in a message for what the user calls this field: a flag, a key or a label."""

    name: str


class BadInput(SolscreenError):
    """Found before anything moved or was stored; the command exits with 2.

    The message is its parts in a row. `fields` are those at fault: by default, all that it names.
    """

    def __init__(self, *parts: str | FieldName, fields: Iterable[str] = ()) -> None:
        super().__init__(*parts)
        self.parts = parts
        named = (part.name for part in parts if isinstance(part, FieldName))
        self.fields = list(dict.fromkeys(fields) or dict.fromkeys(named))

    def worded(self, name_of: Callable[[str], str]) -> str:
        return "".join(p if isinstance(p, str) else name_of(p.name) for p in self.parts)

    def __str__(self) -> str:
        return self.worded(str)


def bad_field(name: str, fault: str) -> BadInput:
    return BadInput(FieldName(name), f": {fault}")


@contextmanager
def concerning(*fields: str) -> Iterator[None]:
    """For a check that is given a value, and does not know which field it came from."""
    try:
        yield
    except BadInput as error:
        error.fields = error.fields or list(fields)
        raise
