"""Saves a backend's pictures of what it saw."""

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from PIL import Image

from solscreen.errors import BadInput
from solscreen.titration.verdict import Box
from solscreen.vision.backend import AnyBackend, Explains
from solscreen.vision.region import pixels_in


class Explainer:
    """Never writes over a picture that it has drawn, nor over a file in `keep`."""

    def __init__(self, backend: AnyBackend, folder: Path, keep: Iterable[Path]) -> None:
        if not isinstance(backend, Explains):
            raise BadInput(f"The {backend.model.backend} backend cannot draw what it saw.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot use {folder} as a folder: {error.strerror}.") from error
        self._backend = backend
        self._folder = folder
        self._taken = set(map(_identity, keep))

    def draw(self, stem: str, photographs: Sequence[bytes], region: Box | None) -> list[Path]:
        """Nothing for a photograph that cannot be read; its verdict says why."""
        try:
            pixels = [pixels_in(data, region) for data in photographs]
        except BadInput:
            return []
        if len({each.shape for each in pixels}) > 1:
            return []
        pictures = self._backend.explain(*pixels)
        for copy in count(1):
            start = stem[:100] if copy == 1 else f"{stem[:100]}-{copy}"
            files = [self._folder / f"{start}-{name}.png" for name in pictures]
            if self._taken.isdisjoint(map(_identity, files)):
                break
        self._taken.update(map(_identity, files))
        for file, picture in zip(files, pictures.values(), strict=True):
            Image.fromarray(picture).save(file)
        return files


def _identity(file: Path) -> str:
    return str(file.resolve()).casefold()  # Windows and macOS ignore case.
