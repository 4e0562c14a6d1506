"""`bench check`: what each device says, what the camera sees, and whether the model is proven."""

import io
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

from solscreen.bench.bench import Bench
from solscreen.bench.config import BenchConfig
from solscreen.bench.context import Operator
from solscreen.bench.devices import Device, DeviceError, ReflexStop
from solscreen.files import write_atomically
from solscreen.home import Home
from solscreen.titration.protocol import Protocol
from solscreen.titration.questions import CONTINUE
from solscreen.titration.verdict import State, Verdict
from solscreen.vision.backend import AnyBackend, PairBackend
from solscreen.vision.images import UnreadableImage, read_photo, suffix_of
from solscreen.vision.judging import judge_image
from solscreen_flows.benchwork.proof import (
    Proof,
    Reference,
    needs_proof,
    read_proof,
    view_of,
    write_proof,
)
from solscreen_flows.benchwork.sharing import note_vial_moved
from solscreen_flows.running.photographer import reflex_question

LOOKS = 3
_STIR_S = 5
_PICTURE_PX = 1600
_RIGHT: dict[Reference, State] = {"blank": State.DISSOLVED, "solid": State.UNDISSOLVED}


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    text: str


def check_devices(bench: Bench, protocol: Protocol, operator: Operator | None) -> Iterator[Finding]:
    for role, device in bench.devices.items():
        try:
            yield Finding(role, True, _description(device, bench, operator))
        except DeviceError as error:
            yield Finding(role, False, str(error).removeprefix(f"{role}: "))
    if hasattr(bench.pump, "check_supply") and bench.pump.solvents:
        ready, faults = [], []
        for solvent in bench.pump.solvents:
            try:
                bench.pump.check_supply(solvent, protocol.first_ml)
                ready.append(solvent)
            except DeviceError as error:
                faults.append(str(error))
        text = f"ready to dose {', '.join(ready)}" if ready else faults[0]
        yield Finding("solvent", bool(ready), text)


def _description(device: Device, bench: Bench, operator: Operator | None) -> str:
    try:
        return device.check()
    except ReflexStop as error:
        if not (bench.arm and operator and operator.ask(reflex_question(error)) == CONTINUE):
            raise
        bench.arm.recover()
        return device.check()


@dataclass
class Checkup:
    home: Home
    config: BenchConfig
    bench: Bench
    protocol: Protocol
    backend: AnyBackend
    verdict: Verdict | None = None
    """On the latest photograph."""
    picture: Path | None = None
    drift: str | None = None
    misjudged: bool = False

    @property
    def proof(self) -> Proof:
        return read_proof(self._folder, self.backend.model)

    def look(self) -> Finding:
        try:
            _, verdict = self._photograph()
        except DeviceError as error:
            return Finding("picture", False, str(error))
        if verdict.state is State.UNUSABLE:
            return self._unusable("picture", verdict)
        where = f"a vial at {list(verdict.box)}" if verdict.box else "no box from this backend"
        return Finding("picture", True, f"{where}, judged {verdict.state}. See {self.picture}")

    def prove(self, reference: Reference) -> Finding:
        """Judge the vial now in place as a run would: stirred, settled and seen several times."""
        note_vial_moved(self.home, self.config.name)
        try:
            looks = [self._stir_and_photograph() for _ in range(LOOKS)]
        except DeviceError as error:
            return Finding(reference, False, str(error))
        photographs, verdicts = zip(*looks, strict=True)
        if bad := [verdict for verdict in verdicts if verdict.state is State.UNUSABLE]:
            return self._unusable(reference, bad[-1])
        if len(set(photographs)) < LOOKS:
            return Finding(reference, False, "The very same picture came twice: is it frozen?")
        self._keep(reference, photographs)
        right = all(verdict.state is _RIGHT[reference] for verdict in verdicts)
        proof = self.proof
        proof.note(reference, view_of(photographs[-1], verdicts[-1].box) if right else None)
        write_proof(self._folder, self.backend.model, proof)
        self.misjudged |= not right
        self.drift = None
        if right:
            return Finding(reference, True, f"judged {_RIGHT[reference]} {LOOKS} times of {LOOKS}")
        said = ", ".join(filter(None, {verdict.reason for verdict in verdicts}))
        or_calibrate = (
            f" Or show both vials, run `solscreen {' '.join(map(_quoted, self.calibration))}`, "
            "and check again."
        )
        return Finding(
            reference,
            False,
            f"It should be {_RIGHT[reference]}, but was judged "
            f"{', '.join(verdict.state for verdict in verdicts)}{f' ({said})' if said else ''}. "
            f"See {self.picture}. Clean the glass and even out the light."
            + (or_calibrate if self.can_calibrate else ""),
        )

    def gate(self) -> Finding:
        proof, name = self.proof, self.backend.model.backend
        again = f"Run `solscreen bench check --bench {self.config.name}` in a terminal, or add"
        if self.drift:
            text = (
                f"Since the last check, {self.drift}. Put that right, or prove the new set-up. "
                f"{again} `--vial blank`, then `--vial solid`, with each in place."
            )
            return Finding("model", False, text)
        if not proof.missing:
            return Finding("model", True, f"{name} has told a blank from solid on this bench")
        if not needs_proof(self.config):
            why = "is emulated" if self.config.settings.emulated else "has a person at it"
            return Finding("model", True, f"{name} is unproven; this bench {why}, so it may run")
        vials = ", then ".join(f"`--vial {reference}`" for reference in proof.missing)
        text = (
            f"No unattended dosing until {name} has told a blank from a vial with solid here. "
            f"{again} {vials}, with that vial in place."
        )
        return Finding("model", False, text)

    @property
    def can_calibrate(self) -> bool:
        return self.backend.model.backend == "default" and self.config.model is None

    @property
    def calibration(self) -> list[str]:
        """The arguments of the command that fits the model to the photographs just taken."""
        clear, solid = (str(self._examples(reference)) for reference in _RIGHT)
        return ["calibrate", "--bench", self.config.name, "--clear", clear, "--solid", solid]

    @property
    def _folder(self) -> Path:
        return self.home.bench_dir(self.config.name)

    def _examples(self, reference: Reference) -> Path:
        return self._folder / "examples" / reference

    def _keep(self, reference: Reference, photographs: tuple[bytes, ...]) -> None:
        """Only the latest: earlier ones may be of other light, or of the wrong vial."""
        shutil.rmtree(self._examples(reference), ignore_errors=True)
        for number, data in enumerate(photographs, 1):
            write_atomically(self._examples(reference) / f"{number}{suffix_of(data)}", data)

    def _stir_and_photograph(self) -> tuple[bytes, Verdict]:
        if not self.config.by_person("hotplate"):
            try:
                self.bench.stirrer.start_stirring()
                self.bench.clock.sleep(min(_STIR_S, self.protocol.wait_s))
            finally:
                self.bench.stirrer.stop_stirring()
        self.bench.clock.sleep(self.protocol.settle_s)
        return self._photograph()

    def _photograph(self) -> tuple[bytes, Verdict]:
        if self.bench.arm:
            self.bench.clock.sleep(0)  # The bench may have been stopped meanwhile.
            self.bench.arm.move_to_view(0)
        photographs = self.bench.photograph(on_backgrounds=isinstance(self.backend, PairBackend))
        self.verdict = verdict = judge_image(self.backend, *photographs, region=self.bench.region)
        if verdict.state is not State.UNUSABLE:
            self.drift = self.proof.drift(view_of(photographs[0], verdict.box))
        self._save_picture(photographs[0], verdict)
        return photographs[0], verdict

    def _save_picture(self, photograph: bytes, verdict: Verdict) -> None:
        try:
            photo = read_photo(photograph)
        except UnreadableImage:
            self.picture = None
            return
        image = Image.fromarray(photo.pixels)
        image.thumbnail((_PICTURE_PX, _PICTURE_PX))
        scale, pen = image.width / photo.width, ImageDraw.Draw(image)
        for box, colour in [(self.bench.region, "dodgerblue"), (verdict.box, "lime")]:
            if box:
                edges = [edge * scale for edge in box]
                pen.rectangle(edges, outline=colour, width=1 + image.width // 400)
        image.save(file := io.BytesIO(), "JPEG", quality=90)
        self.picture = self._folder / "check.jpg"
        write_atomically(self.picture, file.getvalue())

    def _unusable(self, subject: str, verdict: Verdict) -> Finding:
        text = f"The photograph cannot be used: {verdict.reason}."
        if "several" in text:
            text += f" Pick one with `region = [x0, y0, x1, y1]` in [benches.{self.config.name}]."
        return Finding(subject, False, text + (f" See {self.picture}" if self.picture else ""))


def _quoted(argument: str) -> str:
    return f'"{argument}"' if " " in argument else argument
