"""The least noise in few gradients. docs/methods.md explains each part.

At the optimum the noise is the margin's gradient, scaled and rounded to whole levels. So each
iteration forgets some of the noise and adds just enough gradient to land on the boundary again.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from advnoise.methods import settings
from advnoise.methods.base import Method, unit

if TYPE_CHECKING:
    from torch import Tensor

    from advnoise.methods.problem import Probe, Problem

# Pairs are the values at the start and at the end of a run.
SHRINK = 0.55, 0.04
SOFTNESS = 0.3, 0.01
"""Of the model's gradients, at L2 1 and above. Smaller noise crosses fewer kinks and gets less."""
TEMPERATURE = 1.0, 0.02
"""Of the choice of rival class. While it is high, several compete to be the nearest."""
MOMENTUM = 0.65
STRIDE = 0.7
"""The longest L2 step while the noise is small. Later a step may be half of the noise."""
PAST = 0.015
"""Margin aimed for beyond the boundary, against the fast model's jitter."""
WARM = 0.35
"""How much of the schedule is left for a run that starts from earlier noise."""


def propose(problem: Problem, step_size: float, iterations: int) -> Iterator[Probe]:
    warm = problem.start is not None
    noise = problem.zeros() if problem.start is None else problem.start
    probe = problem.probe(noise, SOFTNESS[0] * (WARM**1.5 if warm else 1))
    if warm:
        yield probe  # it may meet the goal as it is
    course = _Course(problem.zeros())
    optimism = 0.0  # by how much the linear model has been promising more margin than it got
    for iteration in itertools.count():
        left = (1 + math.cos(math.pi * min(iteration / iterations, 1))) / 2 * (WARM if warm else 1)
        margin = partial(problem.goal.margin, temperature=_between(TEMPERATURE, left))
        gradient = problem.feasible(noise, probe.gradient(margin))
        size = problem.grid.l2(noise)
        course.update(gradient, min(step_size, max(STRIDE, size / 2)), problem.solved)

        shrink = min(_between(SHRINK, left), course.reach / (size + 1e-9))
        if not problem.solved:  # a working picture first, a small one later
            shrink *= 0.3 * left
        wanted = PAST + optimism - probe.margin
        longest = course.reach * problem.scale
        noise, gain = _land(probe, gradient, noise * (1 - shrink), course.heading, longest, wanted)
        noise = problem.clip(noise)

        promised = probe.margin + gain
        softness = _between(SOFTNESS, left**1.5) * min(problem.grid.l2(noise), 1)
        yield (probe := problem.probe(noise, softness))
        optimism += 0.3 * (promised - probe.margin - optimism)


class _Course:
    """Which way to go and how far, judged by how well successive gradients agree.

    Transformers' gradients change completely within a step that suits a ResNet, and spike in
    flat areas. Low agreement therefore shortens the steps and clips the spikes.
    """

    def __init__(self, zeros: Tensor) -> None:
        self._average = self.heading = zeros
        self._agreement = 0.4
        self.reach = math.inf
        """The longest L2 step to trust."""

    def update(self, gradient: Tensor, limit: float, solved: bool) -> None:
        bound = 3 * math.exp(8 * max(self._agreement - 0.1, 0)) * gradient.abs().mean().item()
        direction = unit(gradient.clamp(-bound, bound))
        if self.reach < math.inf:
            agreement = direction.flatten().dot(self.heading.flatten()).item()
            self._agreement += 0.3 * (agreement - self._agreement)
            self.reach *= math.exp(min(agreement - (0.12 if solved else 0.08), 0.15))
        self.reach = min(max(self.reach, 0.03), limit)
        self._average = self._average.lerp(direction, 1 - MOMENTUM)
        self.heading = unit(self._average)


def _between(ends: tuple[float, float], left: float) -> float:
    return ends[1] + (ends[0] - ends[1]) * left


def _land(
    probe: Probe, gradient: Tensor, start: Tensor, direction: Tensor, longest: float, wanted: float
) -> tuple[Tensor, float]:
    """Go from `start` along `direction` until the linearised margin has gained `wanted`.

    The gain is that of the rounded noise. Where most values round to zero, this is what
    chooses the few that move. Returns the noise, unrounded, and its gain over the probe's.
    """
    slope, levels = gradient.flatten(), 255 * start.flatten()
    now = slope.dot(probe.noise.flatten()).item()

    def gain(length: float) -> float:
        rounded = levels.add(direction.flatten(), alpha=255 * length).round_()
        return slope.dot(rounded).item() / 255 - now

    missing = wanted - gain(0)
    if missing <= 0:
        return start, wanted - missing
    # When the averaged direction disagrees with this gradient, going further is no remedy.
    short, long = 0.0, min(longest, missing / (0.3 * slope.norm().item() + 1e-30))
    if gain(long) > wanted:
        for _ in range(6):
            middle = (short + long) / 2
            short, long = (short, middle) if gain(middle) > wanted else (middle, long)
    return start.add(direction, alpha=long), gain(long)


METHOD = Method(
    "minimal",
    propose,
    (settings.step_size(3, (0.05, 5, 0.05), "The longest L2 step."), settings.iterations(40)),
    summary="Shrinks the noise at every iteration, then adds just enough gradient to land on the "
    "goal's boundary again. It has a verified picture early, and more iterations give less noise.",
    formula="d ← (1 − η) d + λ · mean gradient,  λ such that the margin lands just above 0",
    advice="Allow more iterations or a larger step size, or lower the threshold.",
    shrinks=True,
    overtime=5,
    surviving={"iterations": 50},
)
