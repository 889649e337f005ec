"""Projected gradient descent (Madry et al. 2018, arXiv 1706.06083)."""

import math

import torch

from advnoise.attacks.batches import PICTURE, known_empty
from advnoise.attacks.objectives import Goal, Objective
from advnoise.attacks.problem import Problem, Steps
from advnoise.attacks.schedules import Schedule, at


def pgd(
    problem: Problem,
    step_size: float | Schedule,
    iterations: int,
    objective: Objective = Goal.log_odds,
    smoothing: float | Schedule = 0.0,
    jitter: float | Schedule = 0.0,
) -> Steps:
    """d ← Π(d + α s), where s is sign(g) in L∞ and g / ‖g‖₂ in L2, and Π is the projection.

    `jitter` adds noise to g, as a share of its mean size, to shake off poor local optima.
    """
    iterate = problem.begin(at(smoothing, 0))
    for step in range(iterations):
        if known_empty(gradient := iterate.gradient(objective)):
            return
        progress = step / iterations
        if deviation := at(jitter, progress):
            draw = torch.empty_like(gradient).uniform_(-1, 1, generator=problem.generator)
            gradient += draw * (math.sqrt(3) * deviation * gradient.abs().mean(PICTURE, True))
        direction = problem.precondition(iterate.threat.steepest(gradient, iterate.noise))
        noise = iterate.noise.add(direction, alpha=at(step_size, progress))
        iterate = yield iterate.problem.at(noise, at(smoothing, (step + 1) / iterations))
