"""A run's details: who ran it, which lot and form, notes, and any other key."""

import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

USUAL_KEYS = ("operator", "lot", "form", "notes")
MOST_KEYS, LONGEST_KEY, LONGEST_VALUE = 40, 60, 2000


def checked_text(text: str, longest: int) -> str:
    """It may have several lines."""
    text = "\n".join(text.strip().splitlines())
    if len(text) > longest:
        raise ValueError(f"must have at most {longest} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in set(text) - set("\n\t")):
        raise ValueError("must not hold control characters")
    return text


def _read(given: Any) -> dict[str, str]:
    """From a mapping, or from a list of KEY=VALUE."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, list | tuple) and all("=" in str(each) for each in given):
        pairs = [str(each).partition("=")[::2] for each in given]
    else:
        raise ValueError("needs a key and a value, such as lot=A12")
    if len(pairs) > MOST_KEYS:
        raise ValueError(f"takes at most {MOST_KEYS} keys")
    meta: dict[str, str] = {}
    for typed, value in pairs:
        key = _part("a key", " ".join(str(typed).split()), LONGEST_KEY)
        if not key:
            raise ValueError("a key must not be empty")
        if key.casefold() in map(str.casefold, meta):
            raise ValueError(f"has {key} twice")
        if isinstance(value, bool) or not isinstance(value, str | int | float | None):
            raise ValueError(f"{key} must be text")
        key = key.casefold() if key.casefold() in USUAL_KEYS else key
        meta[key] = _part(key, "" if value is None else str(value), LONGEST_VALUE)
    return _in_order(meta)


def _part(name: str, text: str, longest: int) -> str:
    try:
        return checked_text(text, longest)
    except ValueError as fault:
        raise ValueError(f"{name} {fault}") from None


def _in_order(meta: Mapping[str, str]) -> dict[str, str]:
    keys = [*(key for key in USUAL_KEYS if key in meta), *sorted(meta)]
    return {key: meta[key] for key in keys}


Meta = Annotated[dict[str, str], BeforeValidator(_read)]


def merged(meta: Mapping[str, str], changes: Mapping[str, str]) -> dict[str, str]:
    """An empty value removes its key. A key keeps its first spelling."""
    spelt = {key.casefold(): key for key in meta}
    both = {**meta, **{spelt.get(key.casefold(), key): value for key, value in changes.items()}}
    return _in_order({key: value for key, value in both.items() if value})


def of_the_sample(meta: Mapping[str, str]) -> dict[str, str]:
    """What also holds for a fresh vial of the same sample."""
    return {key: value for key, value in meta.items() if key not in ("operator", "notes")}
