"""Picks, of a bench's references, those that show the scene as it is now."""

from functools import lru_cache
from itertools import islice

from solscreen.errors import BadInput
from solscreen.runs.execution.frame_judge import Reference
from solscreen.titration.verdict import Box
from solscreen.vision.backend import Picture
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


def kept(part: Part, box: Box | None) -> Picture:
    """A copy, since a view would keep the whole rack's photograph in memory."""
    picture = part.picture(box)
    return Picture(picture.pixels.copy(), picture.box)


def load_reference(stored: StoredReference) -> Reference | None:
    part = open_stored(stored)
    return Reference(stored.role, stored.frame_id, kept(part, stored.box)) if part else None


@lru_cache(maxsize=12)
def _shared(stored: StoredReference, written_at: int | None) -> Reference | None:
    """All runs get the same picture, so the backend encodes it once."""
    return load_reference(stored)


@lru_cache(maxsize=256)
def _view(stored: StoredReference, written_at: int | None) -> View | None:
    part = open_stored(stored)
    return view_of(part.photo, stored.box) if part else None


def _written_at(stored: StoredReference) -> int | None:
    """So that a file that is lost, or put back, is noticed."""
    return stored.image.stat().st_mtime_ns if stored.image.exists() else None


class BenchReferences:
    def __init__(self, store: Store, bench: str, source: str, vial: str | None = None) -> None:
        """With `vial`, those that are known to show another size are left out."""
        self._where, self._vial = (store, bench, source), vial
        self._views: dict[int, View | None] = {}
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
        loaded = (_shared(each, _written_at(each)) for each in dict.fromkeys(chosen))
        return list(filter(None, loaded))

    def _fits(self, stored: StoredReference, view: View | None) -> bool:
        if stored.frame_id not in self._views:
            shown = self._vial and references.vial_in(self._where[0], stored.frame_id)
            fits = shown in (None, self._vial)
            self._views[stored.frame_id] = _view(stored, _written_at(stored)) if fits else None
        then = self._views[stored.frame_id]
        return then is not None and not (view and view.light_change(then))
