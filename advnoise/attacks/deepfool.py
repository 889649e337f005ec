"""DeepFool (Moosavi-Dezfooli et al. 2016, arXiv 1511.04599), and a variant of it.

The paper only changes the label. With a target, or a threshold still to meet, the same step is
taken towards the boundary of the goal's margin.
"""

import math
from functools import partial

import torch
from torch import Tensor

from advnoise.attacks.batches import dot, each, known_empty
from advnoise.attacks.objectives import Goal, Objective
from advnoise.attacks.problem import Iterate, Problem, Steps

RIVALS = 9
"""With the label itself, the paper's ten leading classes."""
PAST = 0.02
"""Margin aimed for beyond the boundary: steps to exactly zero would shrink without crossing."""


def deepfool(problem: Problem, step_size: float, iterations: int, overshoot: float) -> Steps:
    """d ← d + (1 + overshoot) |f| ∇f / ‖∇f‖², for the nearest boundary f = 0."""
    iterate = problem.begin()
    rivals = min(RIVALS, problem.goal.wanted.shape[-1] - 1)
    for _ in range(iterations):
        distance, direction = _way_to(iterate, Goal.margin)
        if not (problem.goal.targeted or known_empty(iterate.value(Goal.lead) < 0)):
            for rank in range(1, rivals):
                other_distance, other = _way_to(iterate, partial(_margin_of_rival, rank))
                direction = other.where(other_distance < distance, direction)
                distance = other_distance.minimum(distance)
        if known_empty(direction):
            return
        step = (1 + overshoot) * step_size * distance.clamp(max=1e6) * direction
        iterate = yield iterate.problem.at(iterate.noise + step)


def _margin_of_rival(rank: int, goal: Goal, logits: Tensor) -> Tensor:
    """The margin if the wanted classes that rank higher were gone, while the label is on top.

    A rival is known by its rank, since each of several models has classes of its own.
    """
    rivals = goal.split(logits)[:, 0].topk(min(rank + 1, logits.shape[-1])).values
    behind = rivals[..., 0] - rivals[..., -1]
    return goal.margin(logits) - behind.where(goal.lead(logits) < 0, 0)


def _way_to(iterate: Iterate, boundary: Objective) -> tuple[Tensor, Tensor]:
    """The distance and direction to where `boundary` would be zero, if it were linear."""
    gradient = iterate.threat.feasible(iterate.gradient(boundary), iterate.rounded)
    direction = iterate.threat.steepest(gradient, iterate.rounded)
    missing = each(PAST - iterate.value(boundary).clamp(max=0)).to(gradient)
    return torch.nan_to_num(missing / dot(gradient, direction), math.inf, math.inf), direction
