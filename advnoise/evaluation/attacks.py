"""The attacks that an evaluation spends: the engine's PGD and Square, and the user's own."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Generator, Tensor

from advnoise.attacks.objectives import Goal
from advnoise.attacks.pgd import pgd
from advnoise.attacks.problem import Problem, Steps, draws_of
from advnoise.attacks.run import Run
from advnoise.attacks.schedules import cosine, geometric, linear
from advnoise.attacks.square import square
from advnoise.attacks.threat_models import L2
from advnoise.errors import InputError
from advnoise.evaluation.margins import BestMargins
from advnoise.evaluation.model_under_test import ModelUnderTest
from advnoise.evaluation.seeding import seeded
from advnoise.evaluation.verification import Budget, Verifier

FIRST_STEP, LAST_STEP = 1.6, 0.04
"""As shares of eps."""
JITTER = linear(0.4, 0)
L2_SMOOTHING = 3
"""A factor on the last smoothing. L2 steps use a gradient's sizes, which must not vanish."""


@dataclass(frozen=True)
class PGD:
    """On the margin to one rival (Gowal et al. 2019), which does not saturate as logits grow.

    The step shrinks along a cosine, and the ReLU smoothing falls from its first value to its last.
    """

    iterations: int
    smoothing: tuple[float, float]
    random_start: float = 0.3
    """How far from the photo it starts, as a share of eps. With 0: at the best picture so far."""
    bypass: bool = False

    @property
    def name(self) -> str:
        return "bypass" if self.bypass else "gradient"

    def steps(self, tested: ModelUnderTest, problem: Problem) -> Steps:
        problem, eps = replace(problem, forward=tested.forward(self.bypass)), problem.threat.eps
        if self.random_start:
            start = problem.threat.random(self.random_start, problem.generator)
            problem = replace(problem, start=start)
        first, last = self.smoothing
        smoothing = geometric(first, last * (L2_SMOOTHING if isinstance(problem.threat, L2) else 1))
        step_size = cosine(FIRST_STEP * eps, LAST_STEP * eps)
        jitter = JITTER if self.random_start else 0
        return pgd(problem, step_size, self.iterations, Goal.lead, smoothing, jitter)


@dataclass(frozen=True)
class Square:
    queries: int
    resume: bool = False
    """Whether it starts at the best picture so far."""
    name = "square"

    def steps(self, tested: ModelUnderTest, problem: Problem) -> Steps:
        draw = int(torch.randint(2**31, (), generator=problem.generator))

        def logits(pictures: Tensor) -> Tensor:
            with seeded(tested.classifier, draw):  # or its noise would drown a square's effect
                return tested.exact(pictures.detach())

        start = problem.start if self.resume else None
        problem = replace(problem, forward=draws_of(logits), start=start)
        return square(problem, itertools.repeat(1, self.queries - 1), self.queries)


def attack_pairs(
    attack: PGD | Square,
    best: BestMargins,
    budget: Budget,
    rows: Tensor,
    columns: Tensor,
    generator: Generator,
) -> None:
    """Attack some pairs of a photo and a rival. A pair drops out when its photo is broken."""
    tested, photos = best.tested, best.verifier.photos[rows]
    problem = Problem(
        draws_of(tested.exact),
        best.goal(rows, columns),
        budget.threat(photos),
        generator,
        start=best.pictures[rows] - photos,
        stochastic=tested.classifier.random,
    )
    run, last = Run(attack.steps(tested, problem), rows), torch.empty(0)
    for iterate in run:
        if not iterate.margin.equal(last):  # most of Square's queries change none
            last = iterate.margin
            best.update(run.rows, columns, iterate, budget, attack.name)
            if (going := run.drop(~best.verifier.open[run.rows])) is not None:
                columns = columns[going]


def run_own_attack(attack: Callable[..., Tensor], verifier: Verifier, budget: Budget) -> None:
    """On the photos that are still robust. Its pictures are projected, rounded and verified."""
    tested, device = verifier.tested, verifier.tested.classifier.device
    labels = verifier.clean.argmax(1)  # right for these photos, and a group's leading class
    for rows in filter(len, verifier.robust.nonzero()[:, 0].split(tested.pass_size)):
        photos = verifier.photos[rows]
        given = photos.to(device, copy=True), labels[rows].to(device)
        found = attack(tested.for_own_attacks, *given, budget.eps)
        if not isinstance(found, Tensor) or found.shape != photos.shape:
            got = tuple(found.shape) if isinstance(found, Tensor) else type(found).__name__
            raise InputError(
                f"An attack must return a tensor of shape {tuple(photos.shape)}, not {got}."
            )
        threat = budget.threat(photos)
        noise = threat.project((found.detach().to(photos) - photos).nan_to_num(0))
        for row, picture in zip(rows.tolist(), threat.picture(noise), strict=True):
            verifier.verify(row, picture, budget, "own", final=True)
