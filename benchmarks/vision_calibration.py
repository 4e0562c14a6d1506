"""The part of vision_real.py that calibrates a model on a rig that it has never seen."""

import numpy as np

from solscreen.titration.verdict import State
from solscreen.vision.default.calibration import adapt, sample_of, state_of
from solscreen.vision.default.fitting.examples import in_parallel
from solscreen.vision.tally import tally

DRAWS = 20
EACH = 5


def draw(photos, rng):
    """Five clear and five with solid from as few groups as hold them; other groups to test on."""
    while True:
        order, chosen = rng.permutation(sorted({photo.group for photo in photos})), []
        for clear in (True, False):
            pool = []
            for group in order:
                if len(pool) < EACH:
                    pool += [
                        n for n, p in enumerate(photos) if (p.group, p.clear) == (group, clear)
                    ]
            chosen += rng.choice(pool, EACH, replace=False).tolist()
        used = {photos[n].group for n in chosen}
        tested = [n for n, photo in enumerate(photos) if photo.group not in used]
        if len({photos[n].clear for n in tested}) == 2:
            return chosen, tested


def mean_shares(base, photos, samples):
    """Falsely dissolved before and after, then decided and right before and after."""

    def state(heads, n):
        return State.UNUSABLE if isinstance(samples[n], str) else state_of(heads, samples[n])

    rng, results = np.random.default_rng(0), []
    at_first = [state(base, n) for n in range(len(photos))]
    for _ in range(DRAWS):
        chosen, tested = draw(photos, rng)
        heads = adapt(base, [samples[n] for n in chosen if not isinstance(samples[n], str)])
        before = tally((photos[n].clear, at_first[n]) for n in tested)
        after = tally((photos[n].clear, state(heads, n)) for n in tested)
        results.append(
            [scores.falsely_dissolved / scores.solid for scores in (before, after)]
            + [scores.right / len(tested) for scores in (before, after)]
        )
    return np.mean(results, axis=0)


def report_calibration(fitting, backends):
    print(f"\nA rig left out, then calibrated on {EACH} + {EACH}; mean of {DRAWS} draws\n")
    print("| Rig | Falsely dissolved, before | after | Decided and right, before | after |")
    print("|---|---|---|---|---|")
    for rig, backend in backends.items():
        pairs = zip(fitting.photographs, fitting.examples, strict=True)
        photos = [photo for photo, example in pairs if example.rig == rig]
        samples = in_parallel(rig, lambda p, b=backend: sample_of(b, p.pixels, p.clear), photos)
        shares = mean_shares(backend.heads, photos, samples)
        print(f"| {rig} |", *(f"{share:.1%} |" for share in shares))
