"""Projected gradient descent on an L2 ball (Madry et al. 2018, arXiv 1706.06083)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from advnoise.methods import settings
from advnoise.methods.base import Method, unit

if TYPE_CHECKING:
    from torch import Tensor

    from advnoise.methods.problem import Probe, Problem


def propose(problem: Problem, step_size: float, iterations: int, radius: float) -> Iterator[Probe]:
    noise = problem.zeros()
    probe = problem.probe(noise)
    for _ in range(iterations):
        # The log-odds' gradient points where the cross-entropy's does, but never saturates.
        direction = unit(probe.gradient(problem.goal.log_odds))
        noise = noise + step_size * problem.scale * direction
        noise = problem.clip(_project(problem, noise, radius * problem.scale))
        yield (probe := problem.probe(noise))


def _project(problem: Problem, noise: Tensor, radius: float) -> Tensor:
    """Onto the ball, and as much further in as it takes for the rounded noise to be inside too."""
    if noise.norm() > radius:
        noise = radius * unit(noise)
    while (length := problem.rounded(noise).norm().item()) > radius:
        noise = noise * min((radius / length) ** 0.5, 0.998)
    return noise


METHOD = Method(
    "pgd",
    propose,
    (
        settings.step_size(0.2, (0.01, 2, 0.01), "The L2 length of a step."),
        settings.iterations(200),
        settings.Setting("radius", "The most L2 allowed.", 4.5, (1e-9, 1000), (0.1, 20, 0.1)),
    ),
    summary="Takes steps of a fixed length along the gradient, and is pulled back whenever it "
    "leaves a ball around the photo. The radius is a promise about the noise, not about success.",
    formula="d ← project(d + α g / ‖g‖₂) onto ‖d‖₂ ≤ radius",
    advice="Allow a larger radius or more iterations.",
    surviving={"step_size": 0.4, "radius": 8},
)
