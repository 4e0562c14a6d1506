"""Pydantic's findings as one plain message."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from solscreen.errors import BadInput

Model = TypeVar("Model", bound=BaseModel)


def validated(
    model: type[Model], values: Mapping[str, Any], name_of: Callable[[str], str] = str
) -> Model:
    """`name_of` turns a dotted key into what the user calls it. Values are never echoed."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"]))
            text = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if fault["type"] == "missing":
                text = "is missing"
            elif fault["type"] == "extra_forbidden":
                close = get_close_matches(key.lower(), model.model_fields, n=1)
                text = "is not a known key" + (f" (did you mean {close[0]}?)" if close else "")
            elif fault["type"] in ("float_parsing", "int_parsing"):
                text = "should be a plain number, in the unit that its name gives"
            faults.append(f"{name_of(key).rstrip('.')}: {text.rstrip('.')}".lstrip(": "))
        raise BadInput("; ".join(faults) + ".") from None
