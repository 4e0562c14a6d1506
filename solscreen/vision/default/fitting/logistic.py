"""Logistic regression on top of logits that are already there."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def fit_logistic(
    inputs: Tensor, truth: Tensor, weights: Tensor, *, penalty: float, logits: Tensor | float = 0.0
) -> tuple[Tensor, Tensor]:
    """The slope and offset to add to `logits`. Both are held towards zero by `penalty`."""
    centre = inputs.mean(0)
    spread = (inputs - centre).square().sum(1).mean().sqrt()
    scaled = torch.cat([(inputs - centre) / spread, torch.ones(len(inputs), 1)], 1)
    terms = torch.zeros(scaled.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([terms], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        misfit = binary_cross_entropy_with_logits(logits + scaled @ terms, truth, reduction="none")
        total = misfit @ weights / weights.sum() + penalty * terms.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    slope = terms.detach()[:-1] / spread
    return slope, terms.detach()[-1] - slope @ centre
