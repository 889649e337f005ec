"""What counts as success, as functions of the logits."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

SLACK = 0.001
"""Margin kept in hand, so that a verdict still holds with another machine's rounding."""


@dataclass(frozen=True)
class Goal:
    """Make one of `classes` the answer or, when not `targeted`, none of them."""

    classes: tuple[int, ...]
    targeted: bool
    threshold: float = 0.0
    confidence: float = 0.0
    """The lead that it takes, beyond being on top: Carlini and Wagner's κ."""
    spare_odds: float = 0.0
    """The log-odds that it takes, beyond the threshold's."""

    def lead(self, logits: Tensor, temperature: float = 0) -> Tensor:
        """Positive when the top class is one that the goal wants.

        A temperature softens the maxima, so that near rivals count too.
        """
        if temperature:
            return temperature * self.log_odds(logits / temperature)
        wanted, unwanted = self.split(logits)
        return wanted.max() - unwanted.max()

    def log_odds(self, logits: Tensor) -> Tensor:
        """The log-odds of `probability`."""
        wanted, unwanted = self.split(logits)
        return wanted.logsumexp(0) - unwanted.logsumexp(0)

    def log_probability(self, logits: Tensor) -> Tensor:
        """It levels off only past the confidence, so that climbing it gets there."""
        return torch.nn.functional.logsigmoid(self.log_odds(logits) - self.confidence)

    def probability(self, logits: Tensor) -> float:
        """The target's probability or, without a target, all that has left the label; 0 for NaN."""
        return self.log_odds(logits.detach()).sigmoid().nan_to_num(0).item()

    def margin(self, logits: Tensor, temperature: float = 0) -> Tensor:
        """Positive when the goal is met: the right top class, and enough probability."""
        lead = self.lead(logits, temperature) - self.confidence
        if self.threshold == 0:
            return lead
        needed = math.log(self.threshold / (1 - self.threshold)) + self.spare_odds
        return torch.minimum(lead, self.log_odds(logits) - needed)

    def split(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of the classes that the goal wants, and those of the rest."""
        inside, outside = logits[self._indices], logits.index_fill(0, self._indices, -math.inf)
        return (inside, outside) if self.targeted else (outside, inside)

    @cached_property
    def _indices(self) -> Tensor:
        return torch.tensor(self.classes)
