"""Fits the heads: first on rendered examples alone, then on those and real ones together."""

import copy
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from solscreen.vision.default.fitting.contents_examples import ContentsExamples, Facts
from solscreen.vision.default.fitting.examples import Examples, one_core
from solscreen.vision.default.fitting.locator_examples import LocatorExamples
from solscreen.vision.default.fitting.logistic import fit_logistic
from solscreen.vision.default.heads import (
    PROTOTYPES,
    Heads,
    LocatorHead,
    amount_of,
    floor_of,
    signature,
)


class Trainer:
    """The rendered stage is done once, and serves every choice of real photographs."""

    @one_core()
    def __init__(self, examples: Examples, seed: int, *, bfloat16: bool = False) -> None:
        self._examples, self._seed, self._bfloat16 = examples, seed, bfloat16
        self._vials = _join_contents(examples.rendered_contents)
        self._scenes = _join_locator(examples.rendered_locator)
        torch.manual_seed(seed)
        self._rendered_only = Heads()
        self._rendered_only.projection = examples.projection
        for number, member in enumerate(self._rendered_only.members, start=1):
            torch.manual_seed(seed + number)
            self._fit_contents(member, [(self._vials, 32)], len(self._vials.facts) // 2, 4e-3)
        self._rendered_only.eval()
        self._real = [self._mark_dry(photograph) for photograph in examples.real_contents]

    def _mark_dry(self, photograph: ContentsExamples) -> ContentsExamples:
        """Tables label a nearly empty vial dissolved. The rendered stage knows it for dry."""
        clear, dry = photograph.facts[:, 0] == 1, Facts._fields.index("dry")
        facts = photograph.facts.clone()
        if clear.any():
            with torch.no_grad():
                seen = self._rendered_only.read(photograph.patches[clear].float())
            facts[clear, dry] = float(seen.dry.mean().sigmoid() > 0.15)
        return photograph._replace(facts=facts)

    @one_core()
    def fit(self, photographs: Sequence[int]) -> Heads:
        """Heads that have seen these photographs and no other."""
        torch.manual_seed(self._seed)
        heads = copy.deepcopy(self._rendered_only)
        scenes = [self._examples.real_locator[n] for n in photographs]
        self._fit_locator(heads.locator, _join_locator(scenes))
        kinds = scenes, self._examples.rendered_locator
        heads.locator.prototypes = torch.cat([_prototypes(k, PROTOTYPES // 2) for k in kinds])
        real = [self._real[n] for n in photographs]
        self._fit_floor(heads.floor, real)
        blends = [blend for n in photographs for blend in self._examples.real_blends[n]]
        vials = _join_contents(real + 2 * blends)
        steps = len(self._vials.facts) // 10
        for member in heads.members:
            self._fit_contents(member, [(vials, 16), (self._vials, 16)], steps, 2e-3)
        return heads.eval().requires_grad_(False)

    def _fit_floor(self, layer: nn.Linear, real: Sequence[ContentsExamples]) -> None:
        """Rendered examples count for little here, and those with only a trace not at all."""
        real_clear = torch.cat([each.facts[:, 0] for each in real])
        clear, *_, solid_mg = self._vials.facts.unbind(1)
        plain = (clear == 1) | (solid_mg > 20)
        slope, offset = fit_logistic(
            torch.cat([floor_of(each.patches) for each in (*real, self._vials)]),
            torch.cat([real_clear, clear]).nan_to_num(),
            weights=torch.cat([~real_clear.isnan(), 0.06 * plain]),
            penalty=4e-5,
        )
        layer.load_state_dict({"weight": slope[None], "bias": offset[None]})

    def _fit_locator(self, head: LocatorHead, real: LocatorExamples) -> None:
        def loss() -> Tensor:
            patches, targets = _draw([(real, 256), (self._scenes, 256)])
            return binary_cross_entropy_with_logits(head(self._cast(patches)).float(), targets)

        self._descend(head, loss, steps=len(self._scenes.targets) // 200, rate=2e-3)

    def _fit_contents(
        self,
        head: nn.Module,
        sources: Sequence[tuple[ContentsExamples, int]],
        steps: int,
        rate: float,
    ) -> None:
        def loss() -> Tensor:
            patches, facts, maps = _draw(sources)
            clear, dry, footless, cloudy, solid_mg = facts.unbind(1)
            kept = (torch.rand(len(patches), 1, patches.shape[2]) > 0.15) / 0.85
            seen = head(self._cast(patches) * self._cast(kept))
            return (
                _where_known(binary_cross_entropy_with_logits, seen.clear, 0.002 + 0.996 * clear)
                + _where_known(binary_cross_entropy_with_logits, seen.dry, dry)
                + 0.5 * _where_known(binary_cross_entropy_with_logits, seen.footless, footless)
                + 0.2 * _where_known(binary_cross_entropy_with_logits, seen.cloudy, cloudy)
                + 0.4 * _where_known(_distance, seen.amount, amount_of(solid_mg))
                + 3 * _where_known(binary_cross_entropy_with_logits, seen.maps, maps)
            )

        self._descend(head, loss, steps, rate)

    def _cast(self, values: Tensor) -> Tensor:
        return values.bfloat16() if self._bfloat16 else values.float()

    def _descend(
        self, head: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float
    ) -> None:
        head.train()
        optimiser = torch.optim.AdamW(head.parameters(), rate, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.15)
        for _ in range(steps):
            optimiser.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16):
                value = loss()
            value.backward()
            optimiser.step()
            schedule.step()


def _join_contents(parts: Sequence[ContentsExamples]) -> ContentsExamples:
    return ContentsExamples(*(torch.cat(field) for field in zip(*parts, strict=True)))


def _join_locator(parts: Sequence[LocatorExamples]) -> LocatorExamples:
    return LocatorExamples(*(torch.cat(field) for field in zip(*parts, strict=True)))


def _prototypes(scenes: Sequence[LocatorExamples], count: int) -> Tensor:
    vessels = [scene.patches[scene.targets[:, 0] > 0.9] for scene in scenes]
    signatures = torch.stack([signature(patches) for patches in vessels if len(patches) > 3])
    return signatures[torch.linspace(0, len(signatures) - 1, count).long()]


def _draw(sources: Sequence[tuple[Sequence[Tensor], int]]) -> list[Tensor]:
    """A batch with the given number of examples from each source."""
    picks = [(source, torch.randint(len(source[0]), (count,))) for source, count in sources]
    drawn = [[field.index_select(0, rows) for field in source] for source, rows in picks]
    return [torch.cat(field) for field in zip(*drawn, strict=True)]


def _distance(seen: Tensor, truth: Tensor) -> Tensor:
    return smooth_l1_loss(seen, truth, beta=0.3)


def _where_known(loss: Callable[[Tensor, Tensor], Tensor], seen: Tensor, truth: Tensor) -> Tensor:
    known = ~truth.isnan()
    return loss(seen[known].float(), truth[known]) if known.any() else torch.zeros(())
