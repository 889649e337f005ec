"""The least noise in few gradients. docs/methods.md explains each part.

At the optimum the noise is the margin's gradient, scaled and rounded to whole levels. So each
iteration forgets some of the noise and adds just enough gradient to land on the boundary again.

Its relatives are DDN (Rony et al. 2019, arXiv 1811.09600) and FMN (Pintor et al. 2021, arXiv
2102.12827). They step along the gradient, then project onto a ball that grows after a miss and
shrinks after a hit. This solves for the length instead, and so needs fewer steps.
"""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from advnoise.attacks.batches import PICTURE, dot, each, known_empty, length, unit
from advnoise.attacks.minimal_linf import shrink_the_box
from advnoise.attacks.objectives import Goal
from advnoise.attacks.problem import Iterate, Problem, Steps
from advnoise.attacks.rivals import towards_each_rival
from advnoise.attacks.schedules import Schedule, cosine, linear
from advnoise.attacks.threat_models import Linf


@dataclass(frozen=True)
class Tuning:
    shrink: Schedule
    smoothing: Schedule
    """At L2 1 and above. Smaller noise crosses fewer kinks, and gets less."""
    stride: float
    """The longest L2 step while the noise is small."""


STEADY = Tuning(shrink=linear(0.7, 0.1), smoothing=linear(0.23, 0.02), stride=0.7)
STOCHASTIC = Tuning(shrink=linear(0.55, 0.05), smoothing=linear(0.28, 0.05), stride=2.3)
"""Where views are drawn at random, the noise and the gradients have to suit many of them."""

TEMPERATURE = linear(1.0, 0.02)
"""Of the choice of rival class. While it is high, several compete to be the nearest."""
MOMENTUM = 0.65
STEP_SIZE = 3.0
"""The shrinking and the strides follow the square root of the step size's ratio to this."""
STRIDE_SHARE = 0.5
"""The longest step once it is larger, as a share of the noise."""
MOST_SHRINK = 0.9
UNSOLVED_SHRINK = 0.7
"""The share of the shrinking that is done until some picture works."""
PAST, PAST_IF_EXACT = 0.015, 0.0015
"""Margin aimed for beyond the boundary, against the fast model's jitter."""
WARM = 0.35
"""How much of the schedule is left for a run that starts from earlier noise."""
SMOOTHING_FALL = 1.5
"""Smoothing follows this power of what is left of the schedule."""
MEMORY = 0.3
"""The newest value's share in the running means of the error and the agreement."""
LEAST_SLOPE = 0.3
"""A direction with under this share of the gradient's slope goes only as far as if it had that."""
BISECTIONS = 10
USUAL_STRIDES, MOST_ROBUSTNESS = 4.5, 40
"""The robustness is the linearised distance to the boundary over so many strides, and at least 1.
Every step is that many times longer."""
ROBUST_SMOOTHING = 0.4
"""Smoothing starts out stronger by this power of the robustness."""
RIVALS = 4


def minimal(problem: Problem, step_size: float, iterations: int) -> Steps:
    """d ← (1 − η) d + λ h, where h is the running mean of the margin's unit gradient.

    λ is the least for which the linearised margin of the rounded d is just above zero. After
    `iterations` it goes on with its last settings, for as long as it is asked to.
    """
    method = partial(_shrink_and_land, step_size=step_size, iterations=iterations)
    if isinstance(problem.threat, Linf):
        method = partial(
            shrink_the_box, pace=math.sqrt(step_size / STEP_SIZE), iterations=iterations
        )
    if problem.light and problem.start is None and not problem.goal.targeted:
        return towards_each_rival(method, problem, RIVALS)
    return method(problem)


def _shrink_and_land(problem: Problem, step_size: float, iterations: int) -> Steps:
    tuning, warm = STOCHASTIC if problem.stochastic else STEADY, problem.start is not None
    remaining, pace = cosine(WARM if warm else 1, 0), math.sqrt(step_size / STEP_SIZE)
    iterate = problem.begin(tuning.smoothing(0) * remaining(0) ** SMOOTHING_FALL)
    if warm:
        iterate = yield iterate  # it may meet the goal as it is
    region = _TrustRegion(iterate.noise)
    shrink = error = torch.zeros_like(region.radius)  # error: margin promised minus margin got
    solved = error > 0
    for iteration in itertools.count():
        left = remaining(min(iteration / iterations, 1))
        gradient = iterate.gradient(partial(Goal.margin, temperature=TEMPERATURE(1 - left)))
        if known_empty(gradient):
            return
        noise, margin = iterate.noise, each(iterate.margin).to(gradient)
        gradient, size = iterate.threat.feasible(gradient, noise), length(noise) / problem.scale
        solved |= margin > 0
        if iteration == 0:
            distance = size + (-margin).clamp(min=0) / (length(gradient) * problem.scale + 1e-30)
            robustness = (distance / (USUAL_STRIDES * tuning.stride)).clamp(1, MOST_ROBUSTNESS)
        stride = pace * (STRIDE_SHARE * size).maximum(tuning.stride * robustness)
        region.update(gradient, problem, stride.minimum(step_size * robustness), solved)

        most = min(MOST_SHRINK, pace * tuning.shrink(1 - left))
        before, shrink = shrink, (region.radius / (size + 1e-9)).clamp(max=most)
        shrink = shrink.where(solved, shrink * UNSOLVED_SHRINK * left)
        if not problem.stochastic:  # the error falls with the step
            error = torch.where(solved & (shrink < before), error * shrink / before, error)
        longest, wanted = (
            region.radius * problem.scale,
            (PAST_IF_EXACT if problem.light else PAST) + error - margin,
        )
        noise, gain = _land(
            iterate, gradient, noise * (1 - shrink), region.heading, longest, wanted
        )

        factor = (length(iterate.threat.clip(noise)) / problem.scale).clamp(max=1)
        factor *= 1 if problem.stochastic else region.roughness
        factor *= robustness ** (ROBUST_SMOOTHING * left)
        smoothing = tuning.smoothing(1 - left**SMOOTHING_FALL) * factor.mean()
        iterate = yield iterate.problem.at(noise, smoothing)
        region.keep(iterate.kept)
        error, shrink, solved, robustness, promised = (
            state[iterate.kept] for state in (error, shrink, solved, robustness, margin + gain)
        )
        error = error.lerp(promised - each(iterate.margin).to(error), MEMORY)


class _TrustRegion:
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
    LEAST_RADIUS = 0.03
    SPIKE, SPIKE_AGREEMENT, SPIKE_GROWTH = 3, 0.1, 8
    """Gradients are clipped at SPIKE times their mean size while the agreement is under
    SPIKE_AGREEMENT. Above it, that bound grows exponentially at the rate SPIKE_GROWTH."""

    USUAL_AGREEMENT, ROUGHENING = 0.5, 1.5
    """The roughness is 1 at that agreement, and grows exponentially at this rate below it."""

    def __init__(self, noise: Tensor) -> None:
        self._average = self.heading = torch.zeros_like(noise)
        self._agreement = torch.full_like(length(noise), self.FIRST_AGREEMENT)
        self.radius = torch.full_like(self._agreement, math.inf)
        """The longest L2 step to trust."""

    @property
    def roughness(self) -> Tensor:
        """A factor on the smoothing."""
        return torch.exp(self.ROUGHENING * (self.USUAL_AGREEMENT - self._agreement))

    def keep(self, rows: Tensor | slice) -> None:
        vars(self).update({name: state[rows] for name, state in vars(self).items()})

    def update(self, gradient: Tensor, problem: Problem, limit: Tensor, solved: Tensor) -> None:
        trust = torch.exp(self.SPIKE_GROWTH * (self._agreement - self.SPIKE_AGREEMENT).clamp(min=0))
        bound = self.SPIKE * trust * gradient.abs().mean(PICTURE, keepdim=True)
        direction = unit(problem.precondition(gradient.clamp(-bound, bound)))
        agreement = dot(direction, self.heading).where(self.radius.isfinite(), self._agreement)
        self._agreement = self._agreement.lerp(agreement, MEMORY)
        steady = torch.where(solved, self.STEADY_SOLVED, self.STEADY_UNSOLVED)
        self.radius = self.radius * (agreement - steady).clamp(max=self.MOST_GROWTH).exp()
        self.radius = self.radius.clamp(min=self.LEAST_RADIUS).minimum(limit)
        self._average = self._average.lerp(direction, 1 - MOMENTUM)
        self.heading = unit(self._average)


def _land(
    at: Iterate, slope: Tensor, start: Tensor, direction: Tensor, longest: Tensor, wanted: Tensor
) -> tuple[Tensor, Tensor]:
    """Go from `start` along `direction` until the linearised margin has gained `wanted`.

    The gain is that of the rounded noise. Where most values round to zero, this is what
    chooses the few that move. Returns the noise, unrounded, and its gain over the iterate's.
    """
    levels, per_level = 255 * (start - at.rounded), slope / 255

    def gain(distance: Tensor) -> Tensor:
        change = levels.addcmul(direction, distance, value=255)
        change = change.round_() if at.threat.whole_levels else change
        return change.mul_(per_level).sum(PICTURE, keepdim=True)

    short = torch.zeros_like(longest)
    missing, least = wanted - gain(short), LEAST_SLOPE * length(slope) + 1e-30
    astray = dot(slope, direction) < least  # going further would be no remedy
    long = longest.minimum(missing / least).where(astray, longest).where(missing > 0, 0)
    if not known_empty((missing > 0) & (gain(long) > wanted)):
        for _ in range(BISECTIONS):
            enough = gain(middle := (short + long) / 2) > wanted
            short, long = short.where(enough, middle), middle.where(enough, long)
    return start.addcmul(direction, long), gain(long)
