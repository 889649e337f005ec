"""The least noise in few gradients. docs/methods.md explains each part.

At the optimum the noise is the margin's gradient, scaled and rounded to whole levels. So each
iteration forgets some of the noise and adds just enough gradient to land on the boundary again.

Its relatives are DDN (Rony et al. 2019, arXiv 1811.09600) and FMN (Pintor et al. 2021, arXiv
2102.12827). They step along the gradient, then project onto a ball that grows after a miss and
shrinks after a hit. This solves for the length instead, and so needs fewer steps.
"""

__lazy_modules__ = ["advnoise.methods.problem", "torch"]

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from advnoise import settings
from advnoise.methods.base import Method, Outcome, Proposals, between, margin, unit
from advnoise.methods.problem import Probe, Problem


@dataclass(frozen=True)
class Schedule:
    """Pairs are the values at the start and at the end of a run."""

    shrink: tuple[float, float]
    softness: tuple[float, float]
    """Of the gradients, at L2 1 and above. Smaller noise crosses fewer kinks, and gets less."""
    stride: float
    """The longest L2 step while the noise is small."""


STEADY = Schedule(shrink=(0.7, 0.1), softness=(0.23, 0.02), stride=0.7)
DRAWN = Schedule(shrink=(0.55, 0.05), softness=(0.28, 0.05), stride=2.3)
"""Where views are drawn at random, the noise and the gradients have to suit many of them."""

TEMPERATURE = 1.0, 0.02
"""Of the choice of rival class. While it is high, several compete to be the nearest."""
MOMENTUM = 0.65
STEP_SIZE = 3.0
"""The default. The shrinking and the strides follow the square root of the ratio to it."""
STRIDE_SHARE = 0.5
"""The longest step once it is larger, as a share of the noise."""
MOST_SHRINK = 0.9
UNSOLVED_SHRINK = 0.7
"""The share of the shrinking that is done until some picture works."""
PAST = 0.015
"""Margin aimed for beyond the boundary, against the fast model's jitter."""
WARM = 0.35
"""How much of the schedule is left for a run that starts from earlier noise."""
SOFTNESS_FALL = 1.5
"""Softness follows this power of what is left of the schedule."""
MEMORY = 0.3
"""The newest value's share in the running means of optimism and agreement."""
LEAST_SLOPE = 0.3
"""A heading with under this share of the gradient's slope goes only as far as if it had that."""
BISECTIONS = 10


def propose(problem: Problem, step_size: float, iterations: int) -> Proposals:
    """d ← (1 − η) d + λ h, where h is the running mean of the margin's unit gradient.

    λ is the least for which the linearised margin of the rounded d is just above zero.
    """
    grid, warm = problem.grid, problem.start is not None
    schedule = DRAWN if problem.drawn else STEADY
    remaining, pace = WARM if warm else 1, math.sqrt(step_size / STEP_SIZE)
    noise = grid.zeros() if problem.start is None else problem.start
    probe = problem.probe(noise, schedule.softness[0] * remaining**SOFTNESS_FALL)
    if warm:
        probe = yield probe  # it may meet the goal as it is
    course, solved = _Course(grid.zeros(), problem.hidden), False
    optimism = 0.0  # by how much the linear model has been promising more margin than it got
    shrink = 0.0
    for iteration in itertools.count():
        left = remaining * (1 + math.cos(math.pi * min(iteration / iterations, 1))) / 2
        gradient = probe.gradient(partial(margin, temperature=between(TEMPERATURE, left)))
        if not gradient.any():
            break
        gradient, size = grid.feasible(noise, gradient), grid.l2(noise)
        solved |= probe.margin > 0
        stride = pace * max(schedule.stride, STRIDE_SHARE * size)
        course.update(gradient, min(step_size, stride), solved)

        most = min(MOST_SHRINK, course.reach / (size + 1e-9))
        before, shrink = shrink, min(pace * between(schedule.shrink, left), most)
        if not solved:  # a working picture first, a small one later
            shrink *= UNSOLVED_SHRINK * left
        elif shrink < before and not problem.drawn:  # the error falls with the step
            optimism *= shrink / before
        wanted = PAST + optimism - probe.margin
        longest = course.reach * grid.scale
        noise, gain = _land(probe, gradient, noise * (1 - shrink), course.heading, longest, wanted)
        noise = grid.clip(noise)

        promised = probe.margin + gain
        softness = between(schedule.softness, left**SOFTNESS_FALL) * min(grid.l2(noise), 1)
        probe = yield problem.probe(noise, softness * (1 if problem.drawn else course.roughness))
        optimism += MEMORY * (promised - probe.margin - optimism)
    return Outcome.FLAT


class _Course:
    """Which way to go and how far, judged by how well successive gradients agree.

    Transformers' gradients change completely within a step that suits a ResNet, and spike in
    flat areas. Low agreement therefore shortens the steps and clips the spikes.
    """

    FIRST_AGREEMENT = 0.4
    """The cosine between a gradient and the heading that is assumed at the start."""
    STEADY_UNSOLVED, STEADY_SOLVED = 0.08, 0.12
    """The agreement above which steps lengthen, before and after some picture works."""
    MOST_GROWTH = 0.15
    """Of the logarithm of the step's length, in one iteration."""
    LEAST_REACH = 0.03
    SPIKE, SPIKE_AGREEMENT, SPIKE_GROWTH = 3, 0.1, 8
    """Gradients are clipped at SPIKE times their mean size while the agreement is under
    SPIKE_AGREEMENT. Above it, that bound grows exponentially at the rate SPIKE_GROWTH."""

    USUAL_AGREEMENT, ROUGHENING = 0.5, 1.5
    """The roughness is 1 at that agreement, and grows exponentially at this rate below it."""

    def __init__(self, zeros: Tensor, hidden: Callable[[Tensor], Tensor]) -> None:
        self._hidden = hidden
        self._average = self.heading = zeros
        self._agreement = self.FIRST_AGREEMENT
        self.reach = math.inf
        """The longest L2 step to trust."""

    @property
    def roughness(self) -> float:
        """A factor on the softness."""
        return math.exp(self.ROUGHENING * (self.USUAL_AGREEMENT - self._agreement))

    def update(self, gradient: Tensor, limit: float, solved: bool) -> None:
        trust = math.exp(self.SPIKE_GROWTH * max(self._agreement - self.SPIKE_AGREEMENT, 0))
        bound = self.SPIKE * trust * gradient.abs().mean().item()
        direction = unit(self._hidden(gradient.clamp(-bound, bound)))
        if self.reach < math.inf:
            agreement = direction.flatten().dot(self.heading.flatten()).item()
            self._agreement += MEMORY * (agreement - self._agreement)
            steady = self.STEADY_SOLVED if solved else self.STEADY_UNSOLVED
            self.reach *= math.exp(min(agreement - steady, self.MOST_GROWTH))
        self.reach = min(max(self.reach, self.LEAST_REACH), limit)
        self._average = self._average.lerp(direction, 1 - MOMENTUM)
        self.heading = unit(self._average)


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
    short, long, least = 0.0, longest, LEAST_SLOPE * slope.norm().item() + 1e-30
    if slope.dot(direction.flatten()) < least:  # going further would be no remedy
        long = min(long, missing / least)
    if gain(long) > wanted:
        for _ in range(BISECTIONS):
            middle = (short + long) / 2
            short, long = (short, middle) if gain(middle) > wanted else (middle, long)
    return start.add(direction, alpha=long), gain(long)


METHOD = Method(
    "minimal",
    propose,
    (
        settings.step_size(
            STEP_SIZE, (0.05, 5, 0.05), "The longest L2 step. All steps grow with it."
        ),
        settings.iterations(28),
    ),
    summary="Shrinks the noise at every iteration, then adds just enough gradient to land on the "
    "goal's boundary again. It has a verified picture early, and more iterations give less noise.",
    formula="d ← (1 − η) d + λ · mean gradient,  λ such that the margin lands just above 0",
    advice="Allow more iterations or a larger step size, or lower the threshold.",
    shrinks=True,
    overtime=5,
    surviving={"iterations": 29},
    screenshots={"iterations": 48},
)
