"""Rebuilds the ASSNet paper's tables 4 to 7 on real flasks, leaving one flask out.

    python benchmarks/assnet_tables.py ../shared/data/flasks.csv --cache DIR [--full]

Each row is kept in the cache, so a run that was stopped carries on.
"""

import hashlib
import json
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import typer
from assnet_cnns import Baseline, Pictures
from scipy.stats import spearmanr

from solscreen.files import write_atomically
from solscreen.tables import read_table
from solscreen.vision.assnet.backend import decide
from solscreen.vision.assnet.classifier import CLASSES
from solscreen.vision.assnet.doubts import doubt
from solscreen.vision.assnet.features import ANALYSES, NAMES, cleaned
from solscreen.vision.assnet.fitting import Measured, Method, fit
from solscreen.vision.assnet.homogeneity import homogeneity
from solscreen.vision.assnet.measuring import (
    RENDERED_TABLE,
    TABLE_PAIRS,
    flask_of,
    measure,
    rendered,
    rendered_flask,
)
from solscreen.vision.datasets import read_examples
from solscreen.vision.evaluation import cross_validate, judge_examples
from solscreen.vision.examples import fingerprint
from solscreen.vision.folds import independent_groups
from solscreen.vision.images import read_photo
from solscreen.vision.registry import load_backend

METHODS: tuple[Method, ...] = ("network", "svm")
NO_MOIRE = "moiré removal"
PUBLISHED = {
    None: ("93.20 / 94.00", "92.78 / 90.69"),
    NO_MOIRE: ("89.69 / 89.29", "87.63 / 86.29"),
    "GHA": ("76.29 / 87.78", "76.29 / 81.96"),
    "RPA": ("93.81 / 91.52", "91.75 / 90.32"),
    "PAA": ("88.66 / 89.80", "91.75 / 90.32"),
    "SA": ("93.81 / 91.61", "91.75 / 89.72"),
}
"""Test and 10-fold accuracy of the network and the SVM, by what is left out."""
CNNS = {
    "resnet18.tv_in1k": "54.29 / 86.71",
    "resnet34.tv_in1k": "55.01 / 84.28",
    "inception_v3.tv_in1k": "61.43 / 78.10",
    "densenet121.tv_in1k": "82.02 / 85.92",
    "mobilenetv2_100.ra_in1k": "71.78 / 83.98",
    "mobilenetv3_small_100.lamb_in1k": "79.46 / 83.01",
    "mobilenetv3_large_100.ra_in1k": "80.89 / 84.82",
}
CUT_CNNS, FULL_CNNS = (96, 2), (None, 100)
"""Input size and epochs."""
AUTHORS_NAMES = {
    "minimum": "curve_c",
    "curvature": "gradient",
    "mse": "area",
    "particles": "particle_sum",
    "superposition": "supp_ratio",
}
_SCORES = ["Class right", "Dissolved or not", "Falsely dissolved"]
_PICTURE_PX = 299

Chances = list[list[float]]


class Study:
    """The flasks, their folds, and each way of judging them."""

    def __init__(self, table: Path, cache: Path) -> None:
        self.examples = read_examples(table)
        self.labels = [example.label for example in self.examples]
        self.folds = independent_groups(self.examples)
        self.flasks = [flask_of(example) for example in self.examples]
        self.real = self._measured(remove_moire=True)
        self.rendered = rendered(TABLE_PAIRS)
        listing = repr([(fingerprint(e.image), e.label) for e in self.examples] + self.folds)
        key = hashlib.sha256(listing.encode() + RENDERED_TABLE.read_bytes()).hexdigest()[:8]
        self._cache = cache / f"assnet-{key}"
        self._cache.mkdir(parents=True, exist_ok=True)

    def kept(self, name: str, work: Callable[[], Any]) -> Any:
        file = self._cache / f"{name}.json"
        if not file.exists():
            print(f"ASSNet: {name}", file=sys.stderr)
            write_atomically(file, json.dumps(work()).encode())
        return json.loads(file.read_bytes())

    def ablated(self, method: Method, part: str | None) -> Chances:
        def work() -> Chances:
            if part != NO_MOIRE:
                return self.left_out(method, self.real, self.rendered, ANALYSES.get(part or "", ()))
            again = self._rendered_again
            raw = list(map(Measured, again["raw"], again["labels"]))
            return self.left_out(method, self._measured(remove_moire=False), raw)

        return self.kept(f"{method} without {part or 'nothing'}", work)

    def left_out(
        self,
        method: Method,
        real: list[Measured],
        added: list[Measured],
        without: Collection[str] = (),
    ) -> Chances:
        def judge(fold: list[int]) -> Chances:
            others = [pair for index, pair in enumerate(real) if index not in fold]
            return _chances(others + added, [real[index] for index in fold], method, without)

        return self._by_fold(judge)

    def cnn(self, name: str, size: int | None, epochs: int) -> Chances:
        again = self._rendered_again
        baseline = Baseline(name, Pictures(again["pixels"], list(again["labels"])), size, epochs)
        real = Pictures(np.stack([flask.white for flask in self.flasks]), list(self.labels))
        return self._by_fold(partial(baseline.chances, real))

    def brightness(self) -> list[str]:
        """Its fixed region is the middle of the frame, where every flask's liquid lies."""
        photo = read_photo(self.examples[0].image.read_bytes())
        x, y, half = photo.width // 2, photo.height // 2, photo.height // 10
        options = {"region": f"{x - half},{y - half},{x + half},{y + half}"}
        folds = cross_validate("brightness", self.examples, self.folds, seed=0, options=options)
        return self._by_fold(lambda _: [judged.verdict.state for judged in next(folds)])

    def default(self) -> list[str]:
        return [one.verdict.state for one in judge_examples(load_backend("default"), self.examples)]

    def _by_fold(self, judge: Callable[[list[int]], list[Any]]) -> list[Any]:
        found = {i: one for fold in self.folds for i, one in zip(fold, judge(fold), strict=True)}
        return [found[index] for index in range(len(found))]

    def _measured(self, remove_moire: bool) -> list[Measured]:
        return [
            measure(flask, label, real=True, remove_moire=remove_moire)
            for flask, label in zip(self.flasks, self.labels, strict=True)
        ]

    @cached_property
    def _rendered_again(self) -> dict[str, Any]:
        """What the shipped table lacks: pictures, and features with the moiré left in."""
        file = self._cache / "rendered.npz"
        if not file.exists():
            print("ASSNet: rendering", file=sys.stderr)
            size, rows = (_PICTURE_PX, _PICTURE_PX), []
            for flask, label in filter(None, map(rendered_flask, range(TABLE_PAIRS))):
                raw = measure(flask, label, real=False, remove_moire=False).flips
                rows.append(
                    (cv2.resize(flask.white, size, interpolation=cv2.INTER_AREA), raw, label)
                )
            pixels, raws, labels = zip(*rows, strict=True)
            np.savez(
                unfinished := file.with_stem("unfinished"), pixels=pixels, raw=raws, labels=labels
            )
            unfinished.replace(file)
        return dict(np.load(file))


def run(data: Path, cache: Path, full: bool) -> str:
    """`data` is the table, or a folder that holds flasks.csv."""
    table = data / "flasks.csv" if data.is_dir() else data
    study = Study(table, cache)
    size, epochs = FULL_CNNS if full else CUT_CNNS
    real = f"{len(study.examples)} real flasks, leaving one out"
    sections = {
        f"ASSNet's verdicts on {real}": _verdict_table(study),
        f"Backends on the same {real}": _backend_table(study),
        f"Network, SVM and ablations on {real}": _ablation_table(study),
        f"End-to-end CNNs on {real}: {epochs} epochs, {size or 'native'} px": _cnn_table(
            study, size, epochs
        ),
        "Rendered flasks only, 5 folds": _rendered_table(study),
    }
    if (authors := table.with_name("flasks_author_features.csv")).exists():
        sections["Rank correlation with the author's features"] = _rank_table(study, authors)
    return "\n\n".join(f"### {title}\n\n{body}" for title, body in sections.items())


def _states(study: Study, method: Method) -> list[str]:
    pairs = zip(study.ablated(method, None), study.flasks, strict=True)
    return [decide(chances[0], doubt(flask))[0] for chances, flask in pairs]


def _verdict_table(study: Study) -> str:
    rows = [
        [example.group, example.label, state, f"{chances[0]:.3f}", f"{pixels:.0f}"]
        for example, state, chances, pixels in zip(
            study.examples,
            _states(study, "network"),
            study.ablated("network", None),
            [pair.flips[0, NAMES.index("particles")] for pair in study.real],
            strict=True,
        )
    ]
    return _markdown(["Flask", "Label", "Verdict", "p(dissolved)", "Particle pixels"], rows)


def _backend_table(study: Study) -> str:
    backends = {f"assnet, {method}": _states(study, method) for method in METHODS} | {
        "brightness": study.kept("brightness", study.brightness),
        "default, as shipped": study.kept("default", study.default),
    }
    rows = []
    for name, states in backends.items():
        calls = [(x == "dissolved", state) for x, state in zip(study.labels, states, strict=True)]
        right = calls.count((True, "dissolved")) + calls.count((False, "undissolved"))
        false = calls.count((False, "dissolved"))
        rows.append([name, right, false, states.count("unsure"), states.count("unusable")])
    return _markdown(["Backend", "Right", "Falsely dissolved", "Unsure", "Unusable"], rows)


def _ablation_table(study: Study) -> str:
    rows = []
    for column, method in enumerate(METHODS):
        for part, published in PUBLISHED.items():
            scores = _scores(study.labels, study.ablated(method, part))
            rows.append([method, part or "nothing", *scores, published[column]])
        for part, work in {
            "rendered pairs": partial(study.left_out, method, study.real, []),
            "real pairs": partial(_chances, study.rendered, study.real, method),
        }.items():
            scores = _scores(study.labels, study.kept(f"{method} without {part}", work))
            rows.append([method, part, *scores, ""])
    return _markdown(["Classifier", "Left out", *_SCORES, "Published %, test / 10-fold"], rows)


def _cnn_table(study: Study, size: int | None, epochs: int) -> str:
    rows = []
    for name, published in CNNS.items():
        chances = study.kept(f"{name} {size} {epochs}", partial(study.cnn, name, size, epochs))
        rows.append([name.split(".")[0], *_scores(study.labels, chances), published])
    return _markdown(["Network", *_SCORES, "Published %, test / 10-fold"], rows)


def _rendered_table(study: Study) -> str:
    pairs, size = study.rendered, -(-len(study.rendered) // 5)

    def folded(method: Method) -> Chances:
        return [
            row
            for at in range(0, len(pairs), size)
            for row in _chances(pairs[:at] + pairs[at + size :], pairs[at : at + size], method)
        ]

    labels = [pair.label for pair in pairs]
    rows = [
        [method, *_scores(labels, study.kept(f"{method} on rendered", partial(folded, method)))]
        for method in METHODS
    ]
    return _markdown(["Classifier", *_SCORES], rows)


def _rank_table(study: Study, file: Path) -> str:
    by_group = {row["group"]: row for row in read_table(file, required=["group"])}
    on_checked = [vars(homogeneity(cleaned(flask.checked))) for flask in study.flasks]
    rows = []
    for index, name in enumerate(NAMES):
        column = AUTHORS_NAMES.get(name, name)
        theirs = [by_group[example.group].number(column) for example in study.examples]
        ours = [[pair.flips[0, index] for pair in study.real]]
        if name in ANALYSES["GHA"]:
            ours.append([features[name] for features in on_checked])
        ranks = [f"{spearmanr(each, theirs).statistic:.2f}" for each in ours]
        rows.append([name, column, *ranks, ""][:4])
    return _markdown(["Ours", "The author's", "Spearman's ρ", "Ours taken on checked"], rows)


def _chances(
    fitted: list[Measured], judged: list[Measured], method: Method, without: Collection[str] = ()
) -> Chances:
    classifier = fit(fitted, method, seed=0, without=without)
    return classifier.chances(np.array([pair.flips[0] for pair in judged])).tolist()


def _scores(labels: Sequence[str], chances: Chances) -> list[str]:
    """By the likeliest class, with no unsure band, as in the paper."""
    truth, calls = np.array(labels), np.array(CLASSES)[np.argmax(chances, axis=1)]
    clear, called_clear = truth == "dissolved", calls == "dissolved"
    counted = (truth == calls, clear == called_clear, called_clear[~clear])
    return [f"{each.sum()} of {each.size}" for each in counted]


def _markdown(heads: list[str], rows: Sequence[Sequence[object]]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def main(data: Path, cache: Path = typer.Option(), full: bool = False) -> None:  # noqa: B008
    print(run(data, cache, full))


if __name__ == "__main__":
    typer.run(main)
