"""What counts as success, as functions of the logits."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

SLACK = 0.001
"""Margin kept in hand, so that a verdict still holds with another machine's rounding."""


@dataclass(frozen=True)
class Goal:
    """Make class `index` the answer or, when not `targeted`, make it lose."""

    index: int
    targeted: bool
    threshold: float

    def lead(self, logits: Tensor, temperature: float = 0) -> Tensor:
        """Positive when the top class is one that the goal wants.

        A temperature softens the maximum over the other classes, so that near rivals count too.
        """
        if temperature:
            return temperature * self.log_odds(logits / temperature)
        return self._signed(logits[self.index] - self._others(logits).max())

    def log_odds(self, logits: Tensor) -> Tensor:
        """The log-odds of `probability`."""
        return self._signed(logits[self.index] - self._others(logits).logsumexp(0))

    def log_probability(self, logits: Tensor) -> Tensor:
        return torch.nn.functional.logsigmoid(self.log_odds(logits))

    def probability(self, logits: Tensor) -> float:
        """The target's probability or, without a target, all that has left the label."""
        return self.log_odds(logits.detach()).sigmoid().item()

    def margin(self, logits: Tensor, temperature: float = 0) -> Tensor:
        """Positive when the goal is met: the right top class, and enough probability."""
        if self.threshold == 0:
            return self.lead(logits, temperature)
        needed = math.log(self.threshold / (1 - self.threshold))
        return torch.minimum(self.lead(logits, temperature), self.log_odds(logits) - needed)

    def handicapped(self, logits: Tensor, amount: float) -> Tensor:
        """The logits, moved this much margin away from the goal."""
        shift = torch.zeros_like(logits)
        shift[self.index] = amount
        return logits - self._signed(shift)

    def _others(self, logits: Tensor) -> Tensor:
        return torch.cat([logits[: self.index], logits[self.index + 1 :]])

    def _signed(self, value: Tensor) -> Tensor:
        return value if self.targeted else -value
