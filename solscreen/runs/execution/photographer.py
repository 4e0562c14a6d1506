"""Gets a fresh photograph, with the operator's help if the camera or the arm fails."""

from dataclasses import dataclass

from solscreen.bench.abilities import MayFreeze
from solscreen.bench.bench import Bench
from solscreen.bench.devices import Declined, DeviceError, ReflexStop
from solscreen.runs.execution.prompter import Prompter
from solscreen.runs.rigs.station import Station
from solscreen.titration.questions import CONTINUE, STOP, Question, Topic

_ATTEMPTS = 3


@dataclass(frozen=True)
class Photographer:
    station: Station
    prompter: Prompter
    on_backgrounds: bool
    one_a_step: bool
    """No later frame of the step would give a stale one away."""

    @property
    def bench(self) -> Bench:
        return self.station.bench

    def take(self, view: int) -> list[bytes] | None:
        """None if the operator had to step in; the look then starts over."""
        try:
            if self.bench.arm:
                if self.prompter.answer_left(Topic.REFLEX) == CONTINUE:
                    self.bench.arm.recover()
                self.bench.arm.move_to_view(view)  # Once only: something may be in its way.
            return self._photograph()
        except Declined:
            pass
        except ReflexStop as error:
            self._clear(error)
        except DeviceError as error:
            self.have_put_right(str(error))
        return None

    def have_put_right(self, fault: str) -> None:
        text = f"{fault} Put that right and continue, or stop with the bounds so far."
        self.prompter.ask(Question(Topic.DEVICE, text, (CONTINUE, STOP)))

    def _clear(self, reflex: DeviceError) -> None:
        assert self.bench.arm
        while self.prompter.ask(reflex_question(reflex), afresh=True) == CONTINUE:
            try:
                self.bench.arm.recover()
                return
            except ReflexStop as error:
                reflex = error

    def _photograph(self) -> list[bytes]:
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._fresh()
            except DeviceError as error:
                self.prompter.tell(str(error))
                self.bench.clock.sleep(2)
        return self._fresh()

    def _fresh(self) -> list[bytes]:
        before, camera = None, self.bench.camera
        if self.one_a_step and isinstance(camera, MayFreeze) and camera.may_freeze:
            before = camera.capture()
            self.bench.clock.sleep(1)
        photographs = self.station.photograph(on_backgrounds=self.on_backgrounds)
        if before in photographs:
            raise DeviceError("The camera gave the very same picture twice, so it may be frozen.")
        return photographs


def reflex_question(reflex: DeviceError) -> Question:
    text = f"{reflex} Continue only once its way is clear: it will move again."
    return Question(Topic.REFLEX, text, (CONTINUE, STOP))
