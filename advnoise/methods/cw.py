"""The L2 attack of Carlini & Wagner (2017, arXiv 1608.04644)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from advnoise.methods import settings
from advnoise.methods.base import Method

if TYPE_CHECKING:
    from advnoise.methods.problem import Probe, Problem

ROUNDS = 5
"""Values of c to try. They share the iterations, so each starts where the last one ended."""
SHORTEST_ROUND = 10
PAST = 0.1
"""Margin asked for beyond the goal: the minimum sits on the hinge, which must be a success."""
INSIDE = 1 - 0.9 / 255
"""Black and white start under half a level inside the range, where tanh still has a slope."""


def propose(problem: Problem, step_size: float, iterations: int, c: float) -> Iterator[Probe]:
    import torch

    w = (2 * problem.pixels - 1).clamp(-INSIDE, INSIDE).atanh()
    adam = torch.optim.Adam([w], lr=step_size, fused=True)
    length = max(math.ceil(iterations / ROUNDS), SHORTEST_ROUND)
    failed, worked = 0.0, math.inf
    noise = problem.zeros()
    probe = problem.probe(noise)
    while True:
        success = False
        for _ in range(length):
            # The gradient of ‖d‖² + c · max(shortfall, 0), then through d = (tanh w + 1) / 2 − x.
            slope = 2 * noise / problem.scale**2
            if probe.margin < PAST:
                slope -= c * probe.gradient(problem.goal.margin)
            w.grad = slope * (1 - w.tanh() ** 2) / 2
            adam.step()
            noise = (w.tanh() + 1) / 2 - problem.pixels
            yield (probe := problem.probe(noise))
            success |= probe.margin > 0
        failed, worked = (failed, c) if success else (c, worked)
        c = c * 10 if worked == math.inf else (failed + worked) / 2
        problem.converged = failed > 0.95 * worked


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
    formula="minimise ‖d‖² + c · max(shortfall, 0),  x + d = (tanh w + 1) / 2",
    advice="Allow more iterations, or try a larger c or step size.",
    shrinks=True,
)
