"""An emergency stop, which lasts until it is reset. A file, so it needs no database."""

from pathlib import Path

from solscreen.files import write_atomically
from solscreen.home import Home
from solscreen_db.locks import Busy


class EmergencyStop:
    def __init__(self, home: Home, bench: str) -> None:
        self._file: Path = home.bench_dir(bench) / "held"
        self.message = (
            f"The bench {bench} is held by an emergency stop. Once it is safe, run "
            f"`solscreen bench reset --bench {bench}`."
        )

    @property
    def is_set(self) -> bool:
        return self._file.exists()

    def set(self) -> None:
        write_atomically(self._file, b"")

    def reset(self) -> None:
        self._file.unlink(missing_ok=True)

    def refuse_if_set(self) -> None:
        if self.is_set:
            raise Busy(self.message)
