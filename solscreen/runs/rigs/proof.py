"""The record that a model has told a blank from a vial with solid on one bench."""

from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from solscreen.bench.config import BenchConfig
from solscreen.files import write_atomically
from solscreen.runs.rigs.pairing import pairing_file
from solscreen.vision.backend import ModelInfo
from solscreen.vision.surroundings import View

Kind = Literal["blank", "solid"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Proof(BaseModel):
    model_version: str
    passed: dict[Kind, View] = Field(default_factory=dict)

    @property
    def missing(self) -> list[Kind]:
        return [kind for kind in KINDS if kind not in self.passed]

    def drift(self, now: View) -> str | None:
        """What has changed since, in words that stay the same from one photograph to the next."""
        changes = [list(now.drift_from(then)) for then in self.passed.values()]
        fewest: list[str] = min(changes, key=len, default=[])
        return " and ".join(fewest) or None

    def note(self, kind: Kind, view: View | None) -> None:
        """None for a vial that was misjudged. Both must have been seen in the same light."""
        self.passed.pop(kind, None)
        if view:
            if self.drift(view):
                self.passed.clear()
            self.passed[kind] = view


def needs_proof(bench: BenchConfig) -> bool:
    return bench.unattended and not bench.settings.emulated


def proof_for(state_dir: Path, model: ModelInfo, station: int | None) -> Proof:
    """On a rack, one station's proof serves every other that was seen in the same light."""
    proof = read_proof(state_dir, model, station)
    if station is None or not proof.missing:
        return proof
    paired = pairing_file(state_dir).read().stations
    for other in paired if station in paired else ():
        theirs, view = read_proof(state_dir, model, other), paired[station].view
        if not (theirs.missing or view.light_change(theirs.passed["blank"])):
            return Proof(model_version=model.version, passed=dict.fromkeys(KINDS, view))
    return proof


def read_proof(state_dir: Path, model: ModelInfo, station: int | None = None) -> Proof:
    """A damaged record, or one of another model, proves nothing."""
    try:
        proof = Proof.model_validate_json(_file(state_dir, model, station).read_bytes())
    except (OSError, ValidationError):
        proof = None
    if proof is None or proof.model_version != model.version:
        return Proof(model_version=model.version)
    return proof


def write_proof(
    state_dir: Path, model: ModelInfo, proof: Proof, station: int | None = None
) -> None:
    write_atomically(_file(state_dir, model, station), proof.model_dump_json().encode())


def _file(state_dir: Path, model: ModelInfo, station: int | None) -> Path:
    return state_dir / f"proof.{model.backend}{f'.{station}' if station else ''}.json"
