"""Drives the rules against a simulated vial, with no store, and counts what they spend."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

from solscreen.bench.simulator.rig import pump_error
from solscreen.bench.simulator.vial import Vial
from solscreen.titration.actions import Dose, Look
from solscreen.titration.compound import Compound
from solscreen.titration.decide import next_action
from solscreen.titration.history import History, Sight
from solscreen.titration.protocol import Protocol
from solscreen.titration.result import Result, bracket, find_end_point
from solscreen.titration.verdict import State, Verdict, solid_of

Eye = Callable[[Vial], Verdict]

DOSE_S = 10.0
"""Counted for each dose, beside the stirring and settling."""


@dataclass(frozen=True)
class Trial:
    doses: int
    seconds: float
    frames: int
    result: Result | None
    true_mg_ml: float

    @property
    def width(self) -> float:
        """High over low."""
        result = self.result
        two_sided = result and result.low_mg_ml and result.high_mg_ml
        return result.high_mg_ml / result.low_mg_ml if two_sided else math.inf

    @property
    def miss(self) -> float:
        """How far the nearer bound is from a true value outside the bracket, as a share."""
        if self.result is None:
            return math.inf
        low, high = self.result.low_mg_ml or 0, self.result.high_mg_ml or math.inf
        return min(max(self.true_mg_ml, low), high) / self.true_mg_ml - 1

    @property
    def holds(self) -> bool:
        return self.miss == 0


def titrate(protocol: Protocol, vial: Vial, eye: Eye, at_most_ml: float = math.inf) -> Trial:
    """A question ends the run, as with no operator at hand. The first dose is never cut."""
    mass_mg, history, seconds = vial.sample.mass_mg, History(), 0.0
    while isinstance(action := next_action(protocol, mass_mg, history), Dose | Look):
        if isinstance(action, Dose):
            ml = min(action.ml, at_most_ml) if history.steps else action.ml
            vial.add(ml * pump_error(vial.seed, repr(history.volume_ml)))
            history.add_stroke(history.dosing_step, ml, 0)
            seconds += DOSE_S
            continue
        pause_s = protocol.settle_s if action.stir_s else 1
        if action.stir_s:
            vial.advance(action.stir_s, stirring=True)
        vial.advance(pause_s, stirring=False)
        seconds += action.stir_s + pause_s
        step, seen = history.steps[-1], eye(vial)
        stirred_s = step.stirred_s + action.stir_s
        step.sights.append(Sight(seen.state, stirred_s, seen.solid, seen.reason))
    end = find_end_point(protocol, history.steps)
    result = bracket(protocol, end, mass_mg, Compound("solute"), Compound("solvent"))
    frames = sum(len(step.sights) for step in history.steps)
    truth = vial.sample.solubility_mg_ml
    return Trial(len(history.steps), seconds, frames, result, truth)


def scripted_eye(seed: int) -> Eye:
    """Sees the mass through a scale that is bent, biased and noisy in ways of its own."""
    chance = random.Random(f"eye {seed}")
    gain, power = math.exp(chance.uniform(-0.5, 0.7)), chance.uniform(0.8, 1.35)
    bend, phase = chance.uniform(0, 0.35), chance.uniform(0, math.tau)
    fill, scatter = chance.uniform(-0.15, 0.15), chance.uniform(0.05, 0.22)
    faintest_mg = chance.uniform(0.1, 0.5)

    def eye(vial: Vial) -> Verdict:
        seen_mg = vial.solid_mg * chance.lognormvariate(0, 0.2)
        if seen_mg < faintest_mg:
            return Verdict(State.DISSOLVED, solid=0.01)
        level = 0.3 * (solid_of(vial.solid_mg) / 0.3) ** power * gain * (vial.liquid_ml / 5) ** fill
        level *= math.exp(bend * math.sin(math.log(vial.solid_mg) + phase))
        unsure = seen_mg < 1.5 * faintest_mg or chance.random() < 0.02
        state = State.UNSURE if unsure else State.UNDISSOLVED
        return Verdict(state, solid=level * chance.lognormvariate(0, scatter))

    return eye
