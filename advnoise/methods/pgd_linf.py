"""Projected gradient descent on an L∞ ball (Madry et al. 2018, arXiv 1706.06083)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from advnoise.methods import settings
from advnoise.methods.base import Method

if TYPE_CHECKING:
    from advnoise.methods.problem import Probe, Problem


def propose(problem: Problem, step_size: float, iterations: int, radius: float) -> Iterator[Probe]:
    bound = int(radius) / 255  # whole levels, or rounding would leave the ball
    noise = problem.zeros()
    probe = problem.probe(noise)
    for _ in range(iterations):
        noise = noise + step_size / 255 * probe.gradient(problem.goal.log_odds).sign()
        noise = problem.clip(noise.clamp(-bound, bound))
        yield (probe := problem.probe(noise))


METHOD = Method(
    "pgd-linf",
    propose,
    (
        settings.step_size(0.5, (0.1, 8, 0.1), "Levels a step."),
        settings.iterations(100),
        settings.Setting(
            "radius", "The most levels that a value may move.", 4, (1, 255), (1, 32, 1)
        ),
    ),
    summary="Repeats FGSM's signed step, and keeps every value within a few levels of the photo's. "
    "It moves all pixels alike, so its L2 is larger than that of the L2 methods.",
    formula="d ← clip(d + α sign(g), −radius, +radius)",
    advice="Allow a larger radius or more iterations.",
    surviving={"radius": 8},
)
