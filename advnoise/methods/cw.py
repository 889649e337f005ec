"""The L2 attack of Carlini & Wagner (2017, arXiv 1608.04644)."""

__lazy_modules__ = ["advnoise.methods.problem", "torch"]

import math

import torch

from advnoise import settings
from advnoise.methods.base import Method, Outcome, Proposals, margin
from advnoise.methods.problem import Problem

ROUNDS = 5
"""Values of c to try. They share the iterations, so each starts where the last one ended."""
SHORTEST_ROUND = 10
PAST = 0.1
"""Margin asked for beyond the goal: the minimum sits on the hinge, which must be a success."""
SPAN = 1.25
"""The paper's tanh spans exactly 0–1, so it has no slope at black and white, and they never move.
This one spans more, and what goes past either end is clipped."""


def propose(problem: Problem, step_size: float, iterations: int, c: float) -> Proposals:
    """Adam on w, to minimise ‖d‖² + c · max(−margin, 0), where x + d = (1 + SPAN · tanh w) / 2."""

    grid = problem.grid
    w = ((2 * grid.pixels - 1) / SPAN).atanh()
    adam = torch.optim.Adam([w], lr=step_size, fused=True)
    length = max(math.ceil(iterations / ROUNDS), SHORTEST_ROUND)
    failed, worked = 0.0, math.inf
    noise = grid.zeros()
    probe = problem.probe(noise)
    while True:
        success = False
        for _ in range(length):
            slope = 2 * noise / grid.scale**2
            if probe.margin < PAST:
                if not (gradient := probe.gradient(margin)).any():
                    return Outcome.FLAT
                slope -= c * grid.feasible(probe.noise, gradient)
            w.grad = slope * SPAN * (1 - w.tanh() ** 2) / 2
            adam.step()
            noise = (1 + SPAN * w.tanh()) / 2 - grid.pixels
            probe = yield problem.probe(noise)
            success |= probe.margin > 0
        failed, worked = (failed, c) if success else (c, worked)
        c = c * 10 if worked == math.inf else (failed + worked) / 2


METHOD = Method(
    "cw",
    propose,
    (
        settings.step_size(0.005, (0.0005, 0.05, 0.0005), "Adam's learning rate."),
        settings.iterations(120),
        settings.Setting(
            "c",
            "The weight of the goal, where its search starts.",
            1,
            (1e-6, 1e6),
            (0.01, 20, 0.01),
        ),
    ),
    summary="Minimises the noise and the missing margin together, with tanh keeping pixels in "
    "range. It searches for the smallest weight c that still succeeds, and keeps the least noise.",
    formula="minimise ‖d‖² + c · max(shortfall, 0),  x + d = (1 + 1.25 tanh w) / 2",
    advice="Allow more iterations, or try a larger c or step size.",
    shrinks=True,
)
