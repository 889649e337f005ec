"""Projected gradient descent on an L2 ball (Madry et al. 2018, arXiv 1706.06083)."""

__lazy_modules__ = ["advnoise.methods.problem", "advnoise.noise.grid", "torch"]


from torch import Tensor

from advnoise import settings
from advnoise.methods.base import Method, Outcome, Proposals, log_odds, unit
from advnoise.methods.problem import Problem
from advnoise.noise.grid import Grid


def propose(problem: Problem, step_size: float, iterations: int, radius: float) -> Proposals:
    """d ← Π(d + α g / ‖g‖₂), where g = ∇ log P(goal | x + d) and Π projects onto ‖d‖₂ ≤ radius."""
    grid = problem.grid
    noise = grid.zeros()
    probe = problem.probe(noise)
    while (gradient := probe.gradient(log_odds)).any():
        noise = noise + step_size * grid.scale * unit(problem.hidden(gradient))
        noise = grid.clip(_project(grid, noise, radius * grid.scale))
        probe = yield problem.probe(noise)
    return Outcome.FLAT


def _project(grid: Grid, noise: Tensor, radius: float) -> Tensor:
    """Onto the ball, and as much further in as it takes for the rounded noise to be inside too."""
    if noise.norm() > radius:
        noise = radius * unit(noise)
    while (length := grid.rounded(noise).norm().item()) > radius:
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
