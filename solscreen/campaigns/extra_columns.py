"""A plan's other columns, such as Lot and Operator, which go with each run as its `meta`."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from solscreen.errors import BadInput
from solscreen.tables import Row, is_unnamed
from solscreen.titration.meta import LONGEST_KEY, USUAL_KEYS

_OF_THE_SOLID = "((solute|compound|sample|api|solid)_)?"
_HEADINGS = {
    "lot": rf"{_OF_THE_SOLID}(lot|batch|lot_batch|batch_lot|charge)s?(_?(no|nr|n|number|id|code))?",
    "form": rf"{_OF_THE_SOLID}(((crystal|salt|physical|polymorphic)_?)?form|polymorph|salt)s?",
}
"""These two keep vials from being pooled, so each is known by its usual other names."""
_LONG_NAMES = {"batch": "Lot", "polymorph": "Form"}
_EMPTY = ("", "-", "–", "—", "n/a")
"""Unlike in other columns, `Na` and `none` say something: of a salt."""


def keys_of(columns: Collection[str], row: Row) -> dict[str, str]:
    """Beside a column that is called Lot, one that is called Batch is something else."""
    written = {column: " ".join(row.headings.get(column, "").split()) for column in columns}
    keys = {
        column: column if column in USUAL_KEYS or is_unnamed(column) else heading[:LONGEST_KEY]
        for column, heading in written.items()
    }
    for key, heading in _HEADINGS.items():
        if key not in columns:
            keys |= {column: key for column in columns if re.fullmatch(heading, column)}
    return keys


def likely_meant(column: str, keys: Collection[str]) -> str | None:
    """Under a misspelt Lot, two lots would be pooled."""
    word = column.partition("_")[0]
    if any(
        re.fullmatch(heading, name) for heading in _HEADINGS.values() for name in (word, column)
    ):
        return None
    near = [_LONG_NAMES[name] for name in get_close_matches(word, _LONG_NAMES, 1, 0.8)]
    near = near if word[0] in "bp" and word != "patch" else []
    # Nearly any short word is close to these, so only letters swapped or doubled count.
    near += [key.title() for key in _HEADINGS if word[0] == key[0] and set(word) == set(key)]
    return next((name for name in near if name.lower() not in keys), None)


def unreadable(rows: Sequence[Row], keys: dict[str, str]) -> list[str]:
    """Notes that may be garbled are not kept, but are no reason to refuse a plan."""
    return [
        column
        for column, key in keys.items()
        if key not in _HEADINGS
        and any(row.may_be_garbled(f"{key} {row.cells[column]}") for row in rows)
    ]


def meta_of(row: Row, keys: dict[str, str]) -> tuple[dict[str, str], list[BadInput]]:
    """With the faults of its cells. Salt and Polymorph together make the form."""
    meta: dict[str, str] = {}
    faults = []
    for column, key in keys.items():
        try:
            cell = row.name(column) if key in _HEADINGS else row.shown(column)
        except BadInput as error:
            faults.append(error)
            continue
        text = re.sub(r"[\s\0-\x1f\x7f-\x9f]+", " ", unicodedata.normalize("NFC", cell)).strip()
        if text.casefold() not in _EMPTY:
            meta[key] = f"{meta[key]}, {text}" if key in meta else text
    return meta, faults
