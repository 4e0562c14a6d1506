"""Picks, of a bench's references, those that show the scene as it is now."""

from itertools import islice

from solscreen.errors import BadInput
from solscreen.runs.execution.frame_judge import Reference
from solscreen.vision.region import Part, read_part
from solscreen.vision.surroundings import View, view_of
from solscreen_db import references
from solscreen_db.references import StoredReference
from solscreen_db.store import Store

_SHOWN, _JUDGED = 1, 2
"""The most of each kind: shown for the purpose, and judged by a chemist in a run."""


def open_stored(stored: StoredReference) -> Part | None:
    """None if its file is lost. A verdict records what it did use."""
    try:
        return read_part(stored.image.read_bytes(), stored.region)
    except (OSError, BadInput):
        return None


def load_reference(stored: StoredReference) -> Reference | None:
    part = open_stored(stored)
    return Reference(stored.role, stored.frame_id, part.picture(stored.box)) if part else None


class BenchReferences:
    def __init__(self, store: Store, bench: str, source: str, vial: str | None = None) -> None:
        """With `vial`, those that are known to show another size are left out."""
        self._where, self._vial = (store, bench, source), vial
        self._views: dict[int, View | None] = {}
        self._loaded: dict[StoredReference, Reference | None] = {}
        self.reload()

    def reload(self) -> None:
        self._origins = [
            (references.shown(*self._where), _SHOWN),
            (references.judged_by_chemist(*self._where), _JUDGED),
        ]

    def matching(self, view: View | None) -> list[Reference]:
        """The newest, where nothing has been seen yet."""
        chosen = [
            stored
            for pool, most in self._origins
            for role in ("blank", "solid")
            for stored in islice((s for s in pool if s.role == role and self._fits(s, view)), most)
        ]
        self._loaded = {each: self._loaded.get(each) or load_reference(each) for each in chosen}
        return list(filter(None, self._loaded.values()))

    def _fits(self, stored: StoredReference, view: View | None) -> bool:
        if stored.frame_id not in self._views:
            shown = self._vial and references.vial_in(self._where[0], stored.frame_id)
            part = open_stored(stored) if shown in (None, self._vial) else None
            self._views[stored.frame_id] = view_of(part.photo, stored.box) if part else None
        then = self._views[stored.frame_id]
        return then is not None and not (view and view.light_change(then))
