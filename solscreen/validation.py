"""Pydantic's findings as one plain message."""

from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from solscreen.errors import BadInput, FieldName

Model = TypeVar("Model", bound=BaseModel)

_PLAINER = {
    "missing": "is missing",
    "float_parsing": "should be a plain number, in the unit that its name gives",
    "int_parsing": "should be a plain number, in the unit that its name gives",
}


def validated(
    model: type[Model], values: Mapping[str, Any], name_of: Callable[[str], str] | None = None
) -> Model:
    """Values are never echoed. For a file's keys, `name_of` says where a dotted key lies."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise bad_input(error.errors(), model.model_fields, name_of) from None


def bad_input(
    findings: Iterable[Mapping[str, Any]],
    known: Collection[str],
    name_of: Callable[[str], str] | None = None,
    noun: str = "key",
) -> BadInput:
    parts: list[str | FieldName] = []
    fields = []
    for finding in findings:
        key, where = ".".join(map(str, finding["loc"])), finding["loc"][:1]
        name: str | FieldName = FieldName(str(where[0])) if where else ""
        text = finding["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
        fault = BadInput(_PLAINER.get(finding["type"], text.removeprefix("String ")))
        if finding["type"] == "extra_forbidden":
            close = get_close_matches(key.lower(), set(known) - {key}, n=1)
            hint = f" (did you mean {close[0]}?)" if close else ""
            name, fault = key, BadInput(f"is not a known {noun}{hint}")
        elif isinstance(cause := finding.get("ctx", {}).get("error"), BadInput):
            fault = cause
        if name_of:
            name, fault = name_of(key).rstrip("."), BadInput(str(fault).rstrip("."))
        else:
            fields += [*map(str, where), *fault.fields]
        parts += ["; ", *([name, ": "] if name else []), *fault.parts]
    return BadInput(*parts[1:], ".", fields=fields)
