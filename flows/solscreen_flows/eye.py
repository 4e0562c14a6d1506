"""A backend whose every verdict is kept."""

from solscreen.titration.verdict import Box, State, Verdict, unusable
from solscreen.vision.backend import Backend
from solscreen.vision.images import suffix_of
from solscreen.vision.judging import judge_image
from solscreen_db import frames
from solscreen_db.journal import Journal
from solscreen_db.store import Store
from solscreen_db.tables import Frame


class Eye:
    def __init__(self, store: Store, backend: Backend) -> None:
        self._store = store
        self._backend = backend
        model = backend.model
        self._model_id = frames.add_model(store, model.backend, model.version, model.card)

    def judge_frame(self, journal: Journal, frame: Frame, data: bytes, region: Box | None) -> None:
        verdict = judge_image(self._backend, data, region=region, follow=True)
        if journal.has_judged(frame) and verdict.state is not State.UNUSABLE:
            verdict = unusable("the very same picture came before, so the camera may be frozen")
        journal.add_verdict(frame, self._model_id, verdict)

    def judge_file(self, name: str, data: bytes, region: Box | None = None) -> Verdict:
        """For a photograph outside any run. A file that is no image is not kept."""
        suffix = suffix_of(data)
        frame = frames.add_frame(self._store, data, suffix, name=name) if suffix else None
        verdict = judge_image(self._backend, data, region=region)
        if frame:
            frames.add_verdict(self._store, frame.id, self._model_id, verdict)
        return verdict
