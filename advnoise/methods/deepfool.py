"""DeepFool (Moosavi-Dezfooli et al. 2016, arXiv 1511.04599), and a variant of it.

The paper only changes the label. With a target, or a threshold still to meet, the same step is
taken towards the boundary of the goal's margin.
"""

__lazy_modules__ = [
    "advnoise.methods.goal",
    "advnoise.methods.problem",
    "advnoise.noise.grid",
    "torch",
]

from functools import partial

from torch import Tensor

from advnoise import settings
from advnoise.methods.base import Method, Outcome, Proposals, margin, unit
from advnoise.methods.goal import Goal
from advnoise.methods.problem import Objective, Probe, Problem
from advnoise.noise.grid import Grid

RIVALS = 9
"""With the label itself, the paper's ten leading classes."""
PAST = 0.02
"""Margin aimed for beyond the boundary: steps to exactly zero would shrink without crossing."""


def propose(problem: Problem, step_size: float, iterations: int, overshoot: float) -> Proposals:
    """d ← d + |f| ∇f / ‖∇f‖² for the nearest boundary f = 0, read at x + (1 + overshoot) d."""
    goal, grid = problem.goal, problem.grid
    total = grid.zeros()
    probe = problem.probe(total)
    rivals = min(RIVALS, len(probe.logits) - len(goal.classes))
    while True:
        boundaries: list[Objective] = [margin]
        if not goal.targeted and goal.lead(probe.logits) < 0:
            boundaries = [partial(_lead_of, rank) for rank in range(rivals)]
        steps = (_step_across(grid, probe, boundary) for boundary in boundaries)
        nearest = min(steps, key=lambda step: step.norm().item() or float("inf"))
        if not nearest.any():
            return Outcome.FLAT
        total = grid.clip(total + step_size * nearest)
        probe = yield problem.probe((1 + overshoot) * total)


def _lead_of(rank: int, goal: Goal, logits: Tensor) -> Tensor:
    """A rival is known by its rank, since each of several models has classes of its own."""
    rivals, to_leave = goal.split(logits)
    rival = rivals.topk(min(rank + 1, len(logits) - len(goal.classes))).values[-1]
    return rival - to_leave.max() - goal.confidence


def _step_across(grid: Grid, probe: Probe, boundary: Objective) -> Tensor:
    """The shortest step to where `boundary` would be zero, if it were linear."""
    gradient = grid.feasible(probe.noise, probe.gradient(boundary))
    direction = unit(gradient)
    slope = (gradient * direction).sum().item()
    missing = max(-probe.value(boundary), 0) + PAST
    return direction * min(missing / slope, 1e6) if slope else direction


METHOD = Method(
    "deepfool",
    propose,
    (
        settings.step_size(1, (0.05, 3, 0.05), "A factor on the step to the boundary."),
        settings.iterations(150),
        settings.Setting(
            "overshoot", "How far past the boundary to go, as a share.", 0.02, (0, 10), (0, 1, 0.01)
        ),
    ),
    summary="Pretends that the model is linear, and steps just across the nearest decision "
    "boundary, again and again. With a target it is a variant: the paper has no targeted form.",
    formula="d ← d + |f| ∇f / ‖∇f‖²,  picture = x + (1 + overshoot) d",
    advice="Allow more iterations, or a larger overshoot.",
)
