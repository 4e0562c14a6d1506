"""The part of vision_real.py that calibrates a model on a rig that it has never seen."""

import hashlib

import numpy as np

from solscreen.vision.default.backend import DefaultBackend
from solscreen.vision.default.calibration import adapt, sample_of
from solscreen.vision.default.scores import score

DRAWS = 20
EACH = 5


class Remembering:
    """A backbone that works each view out once, since every draw judges the same photographs."""

    def __init__(self, backbone):
        self._backbone, self._known = backbone, {}

    def patches(self, images, blocks):
        key = hashlib.sha256(np.stack(images)).digest(), images[0].shape, blocks
        if key not in self._known:
            self._known[key] = self._backbone.patches(images, blocks)
        return self._known[key]


def draw(fitting, indices, rng):
    """Five clear and five with solid from as few groups as hold them; other groups to test on."""
    group = {n: fitting.examples[n].group for n in indices}
    clear = {n: fitting.photographs[n].clear for n in indices}
    while True:
        order, chosen = rng.permutation(sorted(set(group.values()))), []
        for kind in (True, False):
            pool = []
            for name in order:
                if len(pool) < EACH:
                    pool += [n for n in indices if group[n] == name and clear[n] == kind]
            chosen += rng.choice(pool, EACH, replace=False).tolist()
        tested = [n for n in indices if group[n] not in {group[c] for c in chosen}]
        if len({clear[n] for n in tested}) == 2:
            return chosen, tested


def shares(backend, photos):
    scores = score((photo.clear, backend.judge(photo.pixels).state) for photo in photos)
    return scores.falsely_dissolved / scores.solid, scores.right / len(photos)


def report_calibration(fitting, backends):
    print(f"\nA rig left out, then calibrated on {EACH} + {EACH}; mean of {DRAWS} draws\n")
    print("| Rig | Falsely dissolved, before | after | Decided and right, before | after |")
    print("|---|---|---|---|---|")
    photos = fitting.photographs
    for rig, fitted in backends.items():
        backbone, rng, results = Remembering(fitting.backbone), np.random.default_rng(0), []
        base = DefaultBackend(backbone, fitted.heads, fitted.model)
        indices = [n for n, example in enumerate(fitting.examples) if example.rig == rig]
        for _ in range(DRAWS):
            chosen, tested = draw(fitting, indices, rng)
            samples = [sample_of(base, photos[n].pixels, photos[n].clear) for n in chosen]
            heads = adapt(base.heads, [s for s in samples if not isinstance(s, str)])
            backends_now = base, DefaultBackend(backbone, heads, fitted.model)
            results.append([shares(each, [photos[n] for n in tested]) for each in backends_now])
        print(f"| {rig} |", *(f"{mean:.1%} |" for mean in np.mean(results, axis=0).T.flat))
