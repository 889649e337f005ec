"""Which attack is spent on which photos."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Generator, Tensor

from advnoise.evaluation.attacks import PGD, Square, attack_pairs
from advnoise.evaluation.margins import BestMargins
from advnoise.evaluation.model_under_test import Diagnosis
from advnoise.evaluation.verification import Budget

REVISION = 4
"""Raised whenever the attacks change, so that no run mixes the outcomes of two."""
REACH = 1.5
"""A round goes on to margins up to this many times the most that it has taken off one."""
SUSPECT_GAIN = 0.15
"""The share of a clean margin that, if Square still finds it, shows that gradients mislead."""


@dataclass(frozen=True)
class Round:
    attack: PGD | Square
    wave: float
    """How many of the closest pairs are tried at a time, for each photo that is still robust."""
    each_rival: bool = True
    restarts: int = 1
    within: float = math.inf
    """Only pairs that have at most this share of their clean margin left take part."""


GRADIENTS = (
    Round(PGD(7, (0.3, 0.03), random_start=0), math.inf, each_rival=False),
    Round(PGD(4, (0.35, 0.05)), math.inf),
    Round(PGD(15, (0.5, 0.02)), 3 / 4),
    Round(PGD(39, (0.3, 0.005), random_start=1), 1 / 16, restarts=4),
    Round(PGD(49, (0.7, 0.005), random_start=1), 1 / 6),
    Round(PGD(29, (0.05, 0.002), random_start=0), 1 / 16, within=0.04),
    Round(PGD(39, (0.25, 0.003), random_start=1), 1 / 32, restarts=8, within=0.02),
)
SQUARES = (
    Round(Square(150, resume=True), 1 / 16, each_rival=False),
    Round(Square(600, resume=True), 1 / 16, each_rival=False),
    Round(Square(5000), 1 / 8, each_rival=False),
)


def attack(best: BestMargins, budget: Budget, diagnosis: Diagnosis, generator: Generator) -> None:
    """Break as many photos as can be broken within the budget."""
    for round in GRADIENTS:
        _run_round(round, best, budget, generator)
        if diagnosis.bypass and isinstance(round.attack, PGD):
            bypass = replace(round, attack=replace(round.attack, bypass=True))
            _run_round(bypass, best, budget, generator)
    _squares(best, budget, diagnosis, generator)
    best.verify_finally(budget)


def _squares(best: BestMargins, budget: Budget, diagnosis: Diagnosis, generator: Generator) -> None:
    """Run a longer Square only if the shorter one made progress, or if gradients are masked."""
    if diagnosis.flat and not diagnosis.bypass:  # so the margins say nothing of who is close
        _run_round(replace(SQUARES[-1], wave=math.inf), best, budget, generator)
        return
    for round in SQUARES:
        helped = _run_round(round, best, budget, generator)
        if not (helped or (diagnosis.flat and round is SQUARES[0])):
            break


def _run_round(round: Round, best: BestMargins, budget: Budget, generator: Generator) -> bool:
    """Attack the closest pairs first, for as long as it pays. True if it made a difference."""
    rows, columns = _closest_first(best, round)
    before = best.least[rows, columns]
    wave = math.ceil(min(round.wave * max(1, int(best.verifier.robust.sum())), len(rows)))
    waiting = torch.ones(len(rows), dtype=torch.bool)
    due = torch.arange(len(rows)) < wave
    gains = torch.zeros_like(before)
    while len(pairs := (due & waiting & best.verifier.robust[rows]).nonzero()[:, 0]):
        for part in pairs.repeat(round.restarts).split(best.tested.pass_size):
            if len(live := part[best.verifier.robust[rows[part]]]):
                attack_pairs(round.attack, best, budget, rows[live], columns[live], generator)
        waiting[pairs] = False
        gains[pairs] = before[pairs] - best.least[rows[pairs], columns[pairs]]
        due |= before <= REACH * gains.max()
        if not best.verifier.robust[rows[pairs]].all():
            due[(waiting & best.verifier.robust[rows]).nonzero()[:wave, 0]] = True
    helped = gains > SUSPECT_GAIN * best.clean[rows, columns]
    return bool((helped | ~best.verifier.robust[rows]).any())


def _closest_first(best: BestMargins, round: Round) -> tuple[Tensor, Tensor]:
    wanted = (torch.arange(best.least.shape[1]) > 0) == round.each_rival
    wanted = wanted & ~(best.least > round.within * best.clean)
    rows, columns = (best.verifier.robust[:, None] & wanted).nonzero().T
    order = best.least[rows, columns].argsort(stable=True)
    return rows[order], columns[order]
