"""Drives the rules against a simulated vial, with no store, and counts what they spend."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

from solscreen.bench.simulator.rig import pump_error
from solscreen.bench.simulator.vial import Vial
from solscreen.titration.actions import Dose, Finish
from solscreen.titration.compound import Compound
from solscreen.titration.decide import next_action
from solscreen.titration.history import History, Observation, OperatorReply
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import NO, YES, Question, Topic
from solscreen.titration.result import Result, bracket, find_end_point
from solscreen.titration.verdict import State, Verdict, solid_of

Eye = Callable[[Vial], Verdict]

DOSE_S = 10.0
"""Counted for each dose, beside the stirring and settling."""
_CHEMIST_SEES_MG = 0.2

BY_PIPETTE = {
    "by_hand": True,
    "few_steps": True,
    "policy": "adaptive",
    "step_percent": 32,
    "resolution_ml": 0.05,
    "dosing_error_percent": 2,
    "slow_dissolution_percent": 10,
}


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
            return 0.0
        low, high = self.result.low_mg_ml or 0, self.result.high_mg_ml or math.inf
        return min(max(self.true_mg_ml, low), high) / self.true_mg_ml - 1

    @property
    def holds(self) -> bool:
        return self.miss == 0


def titrate(
    protocol: TitrationSettings, vial: Vial, eye: Eye, history: History | None = None
) -> Trial:
    """By hand, a chemist says whether it is clear. Any other question ends the run."""
    mass_mg, history, seconds = vial.sample.mass_mg, history or History(), 0.0
    while not isinstance(action := next_action(protocol, mass_mg, history), Finish):
        if isinstance(action, Question):
            if action.topic is not Topic.END_POINT:
                break
            step, word = history.steps[-1], YES if vial.solid_mg < _CHEMIST_SEES_MG else NO
            step.answers.append(OperatorReply(action.topic, word, len(step.sights)))
            continue
        if isinstance(action, Dose):
            vial.add(action.ml * pump_error(vial.seed, repr(history.volume_ml)))
            history.add_stroke(history.dosing_step, action.ml, 0)
            seconds += DOSE_S
            continue
        pause_s = protocol.settle_s if action.stir_s else 1
        if action.stir_s:
            vial.advance(action.stir_s, stirring=True)
        vial.advance(pause_s, stirring=False)
        seconds += action.stir_s + pause_s
        step, seen = history.steps[-1], eye(vial)
        stirred_s = step.stirred_s + action.stir_s
        step.sights.append(Observation(seen.state, stirred_s, seen.solid, seen.reason))
    end = find_end_point(protocol, mass_mg, history.steps)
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


def drifting_eye(seed: int) -> Eye:
    """A scripted eye that thick haze saturates, whose gain drifts, and whose errors persist."""
    chance, plain = random.Random(f"drift {seed}"), scripted_eye(seed)
    ceiling, thinning = math.exp(chance.uniform(-0.7, 1.1)), chance.uniform(0, 0.3)
    trend, memory = chance.uniform(-0.004, 0.004), chance.uniform(0.5, 0.9)
    scatter, gain, error = chance.uniform(0.04, 0.12), 0.0, 0.0

    def eye(vial: Vial) -> Verdict:
        nonlocal gain, error
        gain += chance.gauss(trend, 0.015)
        error = memory * error + chance.gauss(0, scatter * math.sqrt(1 - memory**2))
        seen = plain(vial)
        level = ceiling * math.tanh(seen.solid * (vial.liquid_ml / 5) ** -thinning / ceiling)
        return Verdict(seen.state, solid=level * math.exp(gain + error + chance.gauss(0, 0.04)))

    return eye


def blind_eye(seed: int) -> Eye:
    """Tells solid from clear, and gives no measure."""
    plain = scripted_eye(seed)
    return lambda vial: Verdict(plain(vial).state)
