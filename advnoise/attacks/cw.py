"""The L2 attack of Carlini & Wagner (2017, arXiv 1608.04644)."""

import math

import torch

from advnoise.attacks.batches import each, known_empty
from advnoise.attacks.objectives import Goal
from advnoise.attacks.problem import Problem, Steps

ROUNDS = 5
"""Values of c to try. They share the iterations, so each starts where the last one ended."""
SHORTEST_ROUND = 10
PAST = 0.1
"""Margin asked for beyond the goal: the minimum sits on the hinge, which must be a success."""
SPAN = 1.25
"""The paper's tanh spans exactly 0–1, so it has no slope at black and white, and they never move.
This one spans more, and what goes past either end is clipped."""


def cw(problem: Problem, step_size: float, iterations: int, c: float) -> Steps:
    """Adam on w, to minimise ‖d‖² + c · max(−margin, 0), where x + d = (1 + SPAN · tanh w) / 2.

    Every picture needs every iteration, so none may be dropped.
    """
    x, iterate = problem.threat.pictures, problem.begin()
    w, noise = ((2 * x - 1) / SPAN).atanh(), iterate.noise
    adam = torch.optim.Adam([w], lr=step_size, fused=True)
    round_length = max(math.ceil(iterations / ROUNDS), SHORTEST_ROUND)
    weight, failed, worked = (x.new_full((len(x),), value) for value in (c, 0, math.inf))
    success = torch.zeros_like(weight, dtype=torch.bool)
    for step in range(1, iterations + 1):
        slope = noise * (2 / problem.scale**2)
        if not known_empty(hinge := iterate.margin < PAST):
            if known_empty(gradient := iterate.gradient(Goal.margin)):
                return
            slope -= each(weight * hinge) * problem.threat.feasible(gradient, iterate.rounded)
        w.grad = slope * SPAN * (1 - w.tanh() ** 2) / 2
        adam.step()
        noise = (1 + SPAN * w.tanh()) / 2 - x
        iterate = yield problem.at(noise)
        success |= iterate.margin > 0
        if step % round_length == 0:  # bisect, or go up tenfold until some weight has worked
            failed, worked = failed.where(success, weight), weight.where(success, worked)
            weight = torch.where(worked.isinf(), 10 * weight, (failed + worked) / 2)
            success = torch.zeros_like(success)
