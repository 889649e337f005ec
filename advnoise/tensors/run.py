"""`advnoise.perturb`: the engine on the user's own module and tensors."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from advnoise.attacks import GRADIENT_ATTACKS
from advnoise.attacks.batches import each
from advnoise.attacks.objectives import SLACK, Goal
from advnoise.attacks.problem import Problem, Steps, draws_of
from advnoise.attacks.run import Run
from advnoise.attacks.square import square
from advnoise.attacks.threat_models import Linf
from advnoise.errors import InputError
from advnoise.hardware.cost import is_light
from advnoise.tensors.arguments import Arguments, checked_inputs, checked_labels
from advnoise.tensors.module import Scorer, borrowed

REFERENCE_VALUES = 3 * 224 * 224
RANDOM_START = 0.5
"""As a share of eps."""


@dataclass(frozen=True, eq=False)
class Perturbed:
    """A row for each picture, on the inputs' device."""

    inputs: Tensor
    """Where the attack failed, its closest attempt."""
    success: Tensor
    distance: Tensor
    """The noise's norm, on the 0–1 scale."""


@torch.inference_mode(False)
@torch.enable_grad()
def perturb(
    module: Callable[[Tensor], Any],
    inputs: Tensor,
    labels: Any = None,
    method: str | None = None,
    *,
    targeted: bool = False,
    norm: str | None = None,
    eps: float | str | None = None,
    objective: Callable[[Any], Tensor] | None = None,
    rounded: bool = True,
    seed: int = 0,
    **settings: float | None,
) -> Perturbed:
    """Attack a batch, N × C × H × W from 0 to 1, for a module that does its own normalising.

    `labels` are the classes to leave or, if `targeted`, to reach. In their place, `objective` takes
    the module's output and gives a number for each picture, to be raised within `eps`. The method
    is "minimal" or, for an objective, "pgd". The norm is "l2", but for "fgsm" and "pgd-linf".
    """
    inputs = checked_inputs(inputs)
    light = isinstance(module, torch.nn.Module) and is_light(module, inputs.shape)
    asked = Arguments.checked(
        method, norm, eps, targeted, rounded, seed, objective, light, settings
    )
    threat = asked.threat(inputs)
    if not len(inputs):
        return Perturbed(inputs, inputs.new_zeros(0, dtype=torch.bool), inputs.new_zeros(0))
    with borrowed(module) as evaluating:
        pictures = threat.picture(torch.zeros_like(inputs))
        scorer = Scorer(evaluating, pictures, objective)
        goal = _goal(scorer, labels, asked)
        attacked = (asked.keep_going | ~(goal.margin(scorer.clean) > SLACK)).nonzero()[:, 0]
        if len(attacked):
            generator = torch.Generator(inputs.device).manual_seed(asked.seed)
            forward = draws_of(scorer.forward(asked.method), scorer.draws)
            problem = Problem(
                forward,
                goal,
                threat,
                generator,
                stochastic=scorer.draws > 1,
                light=light and scorer.draws == 1,
            )
            whole = len(attacked) == len(inputs)
            _attack(problem if whole else problem[attacked], asked, attacked, pictures)
            if asked.method.needs_gradients and not scorer.has_gradient:
                raise InputError(
                    "The output has no gradient: the module or the objective has a step such as "
                    '`no_grad`, `detach` or NumPy. Use the method "square".'
                )
        # The verdict is the module's, on what is returned. A random one must agree in every draw.
        margins = goal.margin(scorer.exact(pictures))
    least = goal.margin(scorer.clean) if objective else 0
    return Perturbed(pictures, (margins > least).all(0), threat.norm(pictures - inputs))


def _goal(scorer: Scorer, labels: Any, asked: Arguments) -> Goal:
    count, classes = scorer.clean.shape
    indices = torch.arange(classes, device=scorer.clean.device)
    if asked.has_objective:  # its value stands as the second class's lead over the first
        if labels is not None:
            raise InputError("Give labels or an objective, not both.")
        return Goal(indices == 1, indices == 0, targeted=True)
    named = checked_labels(labels, count, classes).to(indices)[:, None] == indices
    return Goal(named == asked.targeted, named != asked.targeted, asked.targeted, asked.threshold)


def _attack(problem: Problem, asked: Arguments, rows: Tensor, pictures: Tensor) -> None:
    """Write each picture's best iterate into its row of `pictures`."""
    method, allowed = asked.method, problem.threat
    if method.shrinks:  # the least noise is sought freely, and held to eps afterwards
        problem = replace(problem, threat=type(allowed)(allowed.pictures, math.inf, asked.rounded))
    run, iterations = Run(_steps(problem, asked), rows), asked.iterations
    best, merit = pictures[rows], pictures.new_full(rows.shape, -math.inf)
    for number, iterate in enumerate(itertools.islice(run, iterations * asked.overtime), 1):
        found = iterate.merit if method.shrinks else iterate.margin
        best, merit = iterate.pictures.where(each(found > merit), best), merit.maximum(found)
        if number >= iterations or not (method.shrinks or asked.keep_going):
            batch = run.rows
            if (going := run.drop(merit > SLACK)) is not None:
                pictures[batch], best, merit = best, best[going], merit[going]
    pictures[run.rows] = best
    if method.shrinks and allowed.eps < math.inf:
        noise = pictures[rows] - allowed.pictures
        inside = each(allowed.norm(noise) <= allowed.eps)
        pictures[rows] = pictures[rows].where(inside, allowed.picture(allowed.project(noise)))


def _steps(problem: Problem, asked: Arguments) -> Steps:
    threat, name = problem.threat, asked.method.name
    if name == "square":
        tries = itertools.repeat(1, asked.iterations - 1)
        return square(problem, tries, asked.iterations, gratings=isinstance(threat, Linf))
    if name == "minimal":
        problem = replace(problem, scale=math.sqrt(threat.pictures[0].numel() / REFERENCE_VALUES))
    if asked.random_start:
        problem = replace(problem, start=threat.random(RANDOM_START, problem.generator))
    return GRADIENT_ATTACKS[name](problem, **asked.settings)
