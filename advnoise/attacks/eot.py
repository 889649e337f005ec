"""Expectation over transformation (Athalye et al. 2018, arXiv 1707.07397).

One picture gets several outputs: from draws of a random model, from edits, or from several models.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from advnoise.attacks.batches import known_empty
from advnoise.attacks.objectives import Goal, Objective

LEAST_SHARE = 0.05
"""An output with less weight is not worth its backward pass."""


@dataclass(frozen=True, eq=False)
class Output:
    """A batch's logits in one view, and the goal that they must meet."""

    goal: Goal
    logits: Tensor

    @cached_property
    def margin(self) -> Tensor:
        return self.goal.margin(self.logits.detach()).nan_to_num_(self.goal.nan_margin)

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(self.goal[rows], self.logits[rows])


def expectation(outputs: Sequence[Output], objective: Objective, focus: float) -> Tensor:
    """The objective's mean for each picture.

    An output whose margin is lower by 1 / `focus` has e times the weight.
    """
    if len(outputs) == 1:
        return objective(outputs[0].goal, outputs[0].logits)
    shares = (-focus * torch.stack([output.margin for output in outputs])).softmax(0)
    shares *= shares >= shares.amax(0).clamp(max=LEAST_SHARE)
    terms = [
        share * objective(output.goal, output.logits)
        for output, share in zip(outputs, shares, strict=True)
        if not known_empty(share)
    ]
    return torch.stack(terms).sum(0)
