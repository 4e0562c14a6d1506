"""What a driver is given beside its own settings."""

from dataclasses import dataclass
from pathlib import Path

from solscreen.bench.clock import Clock
from solscreen.compounds import same_compound


@dataclass(frozen=True)
class Context:
    name: str
    """What messages call this device."""
    clock: Clock
    state_dir: Path
    """The bench's own folder, for what must outlive a crash."""

    def same_solvent(self, a: str, b: str) -> bool:
        return same_compound(a, b)
