"""The least largest change. Like FMN (Pintor et al. 2021, arXiv 2102.12827), it is PGD in a ball
that shrinks after a hit and grows after a miss."""

import itertools
import math
from functools import partial

import torch

from advnoise.attacks.batches import PICTURE, each, known_empty, unit
from advnoise.attacks.objectives import SLACK, Goal
from advnoise.attacks.problem import Problem, Steps
from advnoise.attacks.schedules import cosine, geometric, linear

STEP = cosine(1.0, 0.1)
"""As a share of the radius."""
CHANGE = cosine(0.25, 0.01)
"""Of the radius in one iteration, as a share."""
SMOOTHING, TEMPERATURE = geometric(0.3, 0.01), linear(1.0, 0.02)
MOMENTUM = 0.5
LONGEST_GROWTH = 0.1
"""Of the radius in one iteration, until some picture works."""


def shrink_the_box(problem: Problem, pace: float, iterations: int) -> Steps:
    """d ← clip(d + α sign(mean gradient), −r, +r), where r stays under the best that has worked."""
    iterate = problem.begin(SMOOTHING(0))
    level = 1 / 255 if problem.threat.whole_levels else 1e-6
    radius = each(iterate.threat.norm(iterate.noise))
    best, average = torch.full_like(radius, math.inf), torch.zeros_like(iterate.noise)
    for iteration in itertools.count():
        progress = min(iteration / iterations, 1)
        gradient = iterate.gradient(partial(Goal.margin, temperature=TEMPERATURE(progress)))
        if known_empty(gradient):
            return
        margin = each(iterate.margin).to(gradient)
        best = best.minimum(each(iterate.threat.norm(iterate.rounded)).where(margin > SLACK, best))
        slope = iterate.threat.feasible(gradient, iterate.noise).abs().sum(PICTURE, keepdim=True)
        further = radius + (SLACK - margin).div(slope + 1e-30).clamp(0, LONGEST_GROWTH)
        adapted = radius * (1 - CHANGE(progress) * (margin - SLACK).sign())
        radius = torch.where(best.isinf(), further, adapted)
        radius = radius.minimum(best - level).clamp(level, 1)
        bound = (radius / level).round() * level

        average = average.lerp(unit(gradient), 1 - MOMENTUM)
        noise = iterate.noise + pace * STEP(progress) * bound * average.sign()
        iterate = yield iterate.problem.at(noise.clamp(-bound, bound), SMOOTHING(progress))
        radius, best, average = (state[iterate.kept] for state in (radius, best, average))
