"""DeepFool (Moosavi-Dezfooli et al. 2016, arXiv 1511.04599), and a variant of it.

The paper only changes the label. With a target, or a threshold still to meet, the same step is
taken towards the boundary of the goal's margin.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from advnoise.methods import settings
from advnoise.methods.base import Method, unit

if TYPE_CHECKING:
    from torch import Tensor

    from advnoise.methods.problem import Probe, Problem

CLASSES = 10
PAST = 0.02
"""Margin aimed for beyond the boundary: steps to exactly zero would shrink without crossing."""


def propose(
    problem: Problem, step_size: float, iterations: int, overshoot: float
) -> Iterator[Probe]:
    goal = problem.goal
    total = problem.zeros()
    probe = problem.probe(total)
    rivals = [
        k for k in probe.logits.argsort(descending=True)[:CLASSES].tolist() if k != goal.index
    ]
    for _ in range(iterations):
        boundaries: list[Callable[[Tensor], Tensor]] = [goal.margin]
        if not goal.targeted and goal.lead(probe.logits) < 0:
            boundaries = [partial(_lead_over, goal.index, rival) for rival in rivals]
        steps = (_step_across(problem, probe, boundary) for boundary in boundaries)
        nearest = min(steps, key=lambda step: step.norm().item() or float("inf"))
        problem.flat = not nearest.any()
        total = problem.clip(total + step_size * nearest)
        yield (probe := problem.probe((1 + overshoot) * total))


def _lead_over(label: int, rival: int, logits: Tensor) -> Tensor:
    return logits[rival] - logits[label]


def _step_across(problem: Problem, probe: Probe, boundary: Callable[[Tensor], Tensor]) -> Tensor:
    """The shortest step to where `boundary` would be zero, if it were linear."""
    gradient = problem.feasible(probe.noise, probe.gradient(boundary))
    direction = unit(gradient)
    slope = (gradient * direction).sum().item()
    missing = max(-boundary(probe.logits).item(), 0) + PAST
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
