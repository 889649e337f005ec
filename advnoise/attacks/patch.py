"""An adversarial patch (Brown et al. 2017, arXiv 1712.09665): one perturbation for every scene."""

from functools import partial

import torch
from torch import Tensor

from advnoise.attacks.batches import unit
from advnoise.attacks.objectives import Goal
from advnoise.attacks.problem import Problem, Steps
from advnoise.attacks.schedules import linear

STEP_SIZE, SMOOTHING = linear(0.15, 0.01), linear(0.55, 0.25)
RIVALS = linear(0.1, 0.6)
"""How much lowering the other classes counts. Early on it keeps the target's shape from forming."""
COARSENESS = 0.5
"""Each frequency of a gradient is divided by this power of itself. Fine detail is mostly noise
of the one scene, and the next blur or turn undoes it."""
COLOUR = 0.5
"""The share of a gradient's colour that is kept, beside its brightness."""
BETAS = 0.5, 0.99


def patch(problem: Problem, iterations: int) -> Steps:
    """Adam (Kingma and Ba 2015), on a gradient that favours broad shapes and brightness."""
    iterate = problem.begin(SMOOTHING(0))
    noise, side = iterate.noise.clone(), iterate.noise.shape[-1]
    adam = torch.optim.Adam([noise], betas=BETAS, eps=1e-8 / side, maximize=True)
    frequency = torch.hypot(torch.fft.fftfreq(side)[:, None], torch.fft.rfftfreq(side))
    gain = frequency.clamp(min=2 / side).to(noise) ** -COARSENESS
    for step in range(iterations):
        progress = step / iterations
        gradient = iterate.gradient(partial(_objective, RIVALS(progress)))
        gradient = torch.fft.irfft2(gain * torch.fft.rfft2(gradient), (side, side))
        noise.grad = unit(gradient.mean(1, keepdim=True).lerp(gradient, COLOUR))
        adam.param_groups[0]["lr"] = STEP_SIZE(progress)
        adam.step()
        iterate = yield problem.at(noise, SMOOTHING((step + 1) / iterations))
        noise.copy_(iterate.noise)


def _objective(rivals: float, goal: Goal, logits: Tensor) -> Tensor:
    """It never levels off: what is won here must outweigh stronger photos than these."""
    wanted, unwanted = goal.split(logits).logsumexp(-1).unbind(-1)
    # The mean is taken off last, since a masked class would leave the others no precision.
    return wanted - rivals * unwanted - (1 - rivals) * logits.mean(-1)
