"""Splits that keep each group, and each photograph's copies, on one side."""

import random
from collections import Counter
from collections.abc import Sequence

from solscreen.errors import BadInput
from solscreen.vision.examples import Example, fingerprint


def group_folds(examples: Sequence[Example], count: int, seed: int) -> list[list[int]]:
    """The indices that each fold holds out, with rigs and classes spread as evenly as may be.

    No fold is empty: with fewer than `count` groups, each group is a fold.
    """
    groups = independent_groups(examples)
    if len(groups) < 2:
        raise BadInput(
            "All the photographs are in one group, so none can be held out. "
            "Add photographs of another day or vial."
        )
    chance = random.Random(seed)
    chance.shuffle(groups)
    groups.sort(key=len, reverse=True)
    kinds = [(example.rig, example.label == "dissolved") for example in examples]
    totals = Counter(kinds)
    folds: list[list[int]] = [[] for _ in range(min(count, len(groups)))]
    held: list[Counter[tuple[str, bool]]] = [Counter() for _ in folds]
    for group in groups:
        own = Counter(kinds[index] for index in group)
        crowding = [sum(own[k] * has[k] / totals[k] ** 2 for k in own) for has in held]
        best = min(range(len(folds)), key=lambda fold: (crowding[fold], len(folds[fold])))
        folds[best] += group
        held[best] += own
    chance.shuffle(folds)
    return [sorted(fold) for fold in folds]


def independent_groups(examples: Sequence[Example]) -> list[list[int]]:
    """Indices by group, in order of name. Groups that share a photograph count as one."""
    joined = {example.group: {example.group} for example in examples}
    owners: dict[str, str] = {}
    for example in examples:
        owner = owners.setdefault(fingerprint(example.image), example.group)
        if owner not in joined[example.group]:
            both = joined[owner] | joined[example.group]
            joined.update(dict.fromkeys(both, both))
    members: dict[str, list[int]] = {}
    for index, example in enumerate(examples):
        members.setdefault(min(joined[example.group]), []).append(index)
    return [members[name] for name in sorted(members)]
