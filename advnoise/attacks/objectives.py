"""What counts as success, and the functions of the logits that attacks raise to get there."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

SLACK = 0.001
"""Margin kept in hand, so that a verdict still holds with another machine's rounding."""


@dataclass(frozen=True, eq=False)
class Goal:
    """Make a `wanted` class lead every `unwanted` one.

    Each is a mask over the classes: one row for each picture, or a single row for all.
    """

    wanted: Tensor
    unwanted: Tensor
    targeted: bool
    threshold: float = 0.0
    """The probability that the wanted classes must reach."""
    confidence: float = 0.0
    """The lead that they must have, beyond being on top: Carlini and Wagner's κ."""
    spare_odds: float = 0.0
    """The log-odds that they must have, beyond the threshold's."""
    nan_margin: float = -1e9
    """The margin of logits with a NaN."""

    @classmethod
    def of(cls, classes: Iterable[int], count: int, targeted: bool, threshold: float = 0) -> Self:
        """For one picture: reach one of these classes or, when not `targeted`, leave them all."""
        named = torch.zeros(count, dtype=torch.bool)
        named[list(classes)] = True
        return cls(named == targeted, named != targeted, targeted, threshold)

    def __getitem__(self, rows: Tensor) -> Self:
        if self.wanted.ndim == 1:
            return self
        return replace(self, wanted=self.wanted[rows], unwanted=self.unwanted[rows])

    @cached_property
    def _masks(self) -> Tensor:
        masks = torch.stack(torch.broadcast_tensors(self.wanted, self.unwanted), -2)
        return torch.where(masks, 0.0, -math.inf)

    def split(self, logits: Tensor) -> Tensor:
        """… × 2 × classes: the wanted logits, then the unwanted, with −inf for the others."""
        return logits.unsqueeze(-2) + self._masks

    def lead(self, logits: Tensor, temperature: float = 0) -> Tensor:
        """Positive when a wanted class is on top. With a temperature, near rivals count too."""
        if temperature:
            return temperature * self.log_odds(logits / temperature)
        return torch.sub(*self.split(logits).amax(-1).unbind(-1))

    def log_odds(self, logits: Tensor) -> Tensor:
        """Its gradient points where the cross-entropy's does, but never saturates."""
        return torch.sub(*self.split(logits).logsumexp(-1).unbind(-1))

    def log_probability(self, logits: Tensor) -> Tensor:
        """It levels off only past the confidence, so that climbing it gets there."""
        return torch.nn.functional.logsigmoid(self.log_odds(logits) - self.confidence)

    def probability(self, logits: Tensor) -> float:
        """Of the wanted classes, for one picture; 0 for NaN."""
        return self.log_odds(logits.detach()).sigmoid().nan_to_num(0).item()

    def margin(self, logits: Tensor, temperature: float = 0) -> Tensor:
        """Positive when the goal is met: the right top class, and enough probability."""
        lead = self.lead(logits, temperature)
        lead = lead - self.confidence if self.confidence else lead
        if self.threshold == 0:
            return lead
        needed = math.log(self.threshold / (1 - self.threshold)) + self.spare_odds
        return torch.minimum(lead, self.log_odds(logits) - needed)


type Objective = Callable[[Goal, Tensor], Tensor]
"""From a goal and logits to a number to raise for each picture, such as `Goal.margin`."""
