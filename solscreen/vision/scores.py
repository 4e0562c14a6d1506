"""How verdicts compare with labels. A figure is None where nothing was there to count."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from solscreen.titration.verdict import State, Verdict
from solscreen.vision.datasets import LABELS
from solscreen.vision.examples import Example

CALLS = (*LABELS, "unsure", "unusable")

Interval = tuple[float, float]

_LEAST_CHANCE = 1e-6
_DRAWS = 10_000


@dataclass(frozen=True)
class Judged:
    example: Example
    verdict: Verdict
    fitted_on: bool = False
    """Whether the model's card lists this very photograph."""

    @property
    def clear(self) -> bool:
        return self.example.label == "dissolved"

    @property
    def decided(self) -> bool:
        return self.verdict.state in (State.DISSOLVED, State.UNDISSOLVED)

    @property
    def right(self) -> bool:
        return self.verdict.state is (State.DISSOLVED if self.clear else State.UNDISSOLVED)

    @property
    def falsely_dissolved(self) -> bool:
        return not self.clear and self.verdict.state is State.DISSOLVED

    @property
    def p_label(self) -> float | None:
        chance = self.verdict.p_dissolved
        return chance if self.clear or chance is None else 1 - chance

    @property
    def call(self) -> str:
        detail = self.verdict.detail if self.verdict.state is State.UNDISSOLVED else None
        return detail or self.verdict.state.value


@dataclass(frozen=True)
class ClassScores:
    count: int
    recall: float | None
    precision: float | None


@dataclass(frozen=True)
class Scores:
    count: int
    groups: int
    accuracy: float | None
    """Right on dissolved or not, of all photographs: unsure and unusable are not right."""
    accuracy_ci: Interval | None
    accuracy_when_decided: float | None
    accuracy_when_forced: float | None
    """With each unsure verdict taken as the likelier side, as papers report accuracy."""
    false_dissolved: int
    false_dissolved_rate: float | None
    """Of the photographs that hold solid."""
    false_dissolved_ci: Interval | None
    unsure_share: float | None
    unusable_share: float | None
    cross_entropy: float | None
    """In nats, over the verdicts that give a probability."""
    classes: dict[str, ClassScores]
    confusion: dict[str, dict[str, int]]
    """By label, then by what it was called."""


def score(judged: Sequence[Judged]) -> Scores:
    solid = [one for one in judged if not one.clear]
    chances = [one.p_label for one in judged if one.p_label is not None]
    calls = Counter((one.example.label, one.call) for one in judged)
    return Scores(
        count=len(judged),
        groups=len({one.example.group for one in judged}),
        accuracy=_mean(one.right for one in judged),
        accuracy_ci=grouped_interval((one.example.group, one.right) for one in judged),
        accuracy_when_decided=_mean(one.right for one in judged if one.decided),
        accuracy_when_forced=_mean(map(_right_when_forced, judged)),
        false_dissolved=sum(one.falsely_dissolved for one in solid),
        false_dissolved_rate=_mean(one.falsely_dissolved for one in solid),
        false_dissolved_ci=grouped_interval(
            (one.example.group, one.falsely_dissolved) for one in solid
        ),
        unsure_share=_mean(one.verdict.state is State.UNSURE for one in judged),
        unusable_share=_mean(one.verdict.state is State.UNUSABLE for one in judged),
        cross_entropy=_mean(math.log(1 / max(chance, _LEAST_CHANCE)) for chance in chances),
        classes=_classes(judged),
        confusion={
            label: {call: calls[label, call] for call in CALLS}
            for label in LABELS
            if any(calls[label, call] for call in CALLS)
        },
    )


def score_each(judged: Sequence[Judged], key: Callable[[Example], str]) -> dict[str, Scores]:
    parts: dict[str, list[Judged]] = {}
    for one in judged:
        parts.setdefault(key(one.example), []).append(one)
    return {name: score(parts[name]) for name in sorted(parts)}


def grouped_interval(outcomes: Iterable[tuple[str, bool]]) -> Interval | None:
    """95% for a share, by a Bayesian bootstrap over whole groups.

    The prior is half a group of hits and half a group of misses. With one photograph a group that
    is Jeffreys' interval, and unlike a plain bootstrap it keeps a width when nothing went wrong.
    """
    sizes, hits = Counter[str](), Counter[str]()
    for group, hit in outcomes:
        sizes[group] += 1
        hits[group] += hit
    if not sizes:
        return None
    usual = fmean(sizes.values())
    alike = Counter((hits[group], size) for group, size in sizes.items())
    kinds, counts = zip(
        *sorted(alike.items()), ((0, usual), 0.5), ((usual, usual), 0.5), strict=True
    )
    drawn = np.random.default_rng(0).dirichlet(counts, _DRAWS) @ np.array(kinds)
    low, high = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975]).tolist()
    share = hits.total() / sizes.total()
    return min(low, share), max(high, share)


def mistakes(judged: Sequence[Judged]) -> list[Judged]:
    """Worst first: falsely dissolved, then missed, then undecided; the surest of each first."""
    return sorted(
        (one for one in judged if not one.right),
        key=lambda one: (not one.falsely_dissolved, not one.decided, one.p_label or 0.0),
    )


def _right_when_forced(one: Judged) -> bool:
    return (one.p_label or 0.0) > 0.5 if one.verdict.state is State.UNSURE else one.right


def _classes(judged: Sequence[Judged]) -> dict[str, ClassScores]:
    either = [
        ("dissolved" if one.clear else "undissolved", one.verdict.state.value) for one in judged
    ]
    # A plain `undissolved` label can neither confirm nor refute the kind of solid.
    kinds = [(one.example.label, one.call) for one in judged if one.example.label != "undissolved"]
    classes = {name: _class(name, either) for name in ("dissolved", "undissolved")}
    for name in ("cloudy", "particles"):
        if (kind := _class(name, kinds)).count:
            classes[name] = kind
    return classes


def _class(name: str, pairs: Sequence[tuple[str, str]]) -> ClassScores:
    return ClassScores(
        count=sum(label == name for label, _ in pairs),
        recall=_mean(call == name for label, call in pairs if label == name),
        precision=_mean(label == name for label, call in pairs if call == name),
    )


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
