"""AdamW. PyTorch's own imports its compiler, which adds a seventh to the time of a training run."""

from collections.abc import Mapping

import torch

BETAS = 0.9, 0.99


class AdamW:
    def __init__(self, weights: Mapping[str, torch.Tensor], rate: float, decay: float) -> None:
        self._weights, self._rate, self._decay = weights, rate, decay
        self.moments = {name: torch.zeros(2, *weight.shape) for name, weight in weights.items()}

    @torch.no_grad()
    def step(self, number: int) -> None:
        """Follows the gradients, and clears them. Steps are numbered from 1."""
        for name, weight in self._weights.items():
            mean, square = self.moments[name]
            assert weight.grad is not None
            mean.lerp_(weight.grad, 1 - BETAS[0])
            square.lerp_(weight.grad**2, 1 - BETAS[1])
            spread = (square / (1 - BETAS[1] ** number)).sqrt() + 1e-8
            weight -= self._rate * (mean / (1 - BETAS[0] ** number) / spread + self._decay * weight)
            weight.grad = None
