"""Which attack is spent on which photos."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Generator, Tensor

from advnoise.evaluation.attacks import Descent, Square
from advnoise.evaluation.ball import Ball
from advnoise.evaluation.standings import Standings
from advnoise.evaluation.subject import Diagnosis

REVISION = 3
"""Raised whenever the attacks change, so that no run mixes the outcomes of two."""
REACH = 1.5
"""A round goes on to margins up to this many times the most that it has taken off one."""
TELLING_GAIN = 0.15
"""The share of a clean margin that, if Square still finds it, shows that gradients mislead."""


@dataclass(frozen=True)
class Round:
    attack: Descent | Square
    wave: float
    """How many of the closest pairs are tried at a time, for each photo that stands."""
    each_rival: bool = True
    restarts: int = 1
    within: float = math.inf
    """Only pairs that have at most this share of their clean margin left take part."""


GRADIENTS = (
    Round(Descent(8, (0.3, 0.03), scatter=None), math.inf, each_rival=False),
    Round(Descent(5, (0.35, 0.05)), math.inf),
    Round(Descent(16, (0.5, 0.02)), 3 / 4),
    Round(Descent(40, (0.3, 0.005), scatter=1), 1 / 16, restarts=4),
    Round(Descent(50, (0.7, 0.005), scatter=1), 1 / 6),
    Round(Descent(30, (0.05, 0.002), scatter=None), 1 / 16, within=0.04),
    Round(Descent(40, (0.25, 0.003), scatter=1), 1 / 32, restarts=8, within=0.02),
)
SQUARES = (
    Round(Square(150, resume=True), 1 / 16, each_rival=False),
    Round(Square(600, resume=True), 1 / 16, each_rival=False),
    Round(Square(5000), 1 / 8, each_rival=False),
)


def attack(standings: Standings, ball: Ball, diagnosis: Diagnosis, generator: Generator) -> None:
    """Break as many photos as can be broken within the ball."""
    for round in GRADIENTS:
        _play(round, standings, ball, generator)
        if diagnosis.bypass and isinstance(round.attack, Descent):
            bypass = replace(round, attack=replace(round.attack, bypass=True))
            _play(bypass, standings, ball, generator)
    _search(standings, ball, diagnosis, generator)
    standings.hear_last(ball)


def _search(standings: Standings, ball: Ball, diagnosis: Diagnosis, generator: Generator) -> None:
    """Each longer search is earned by the one before, or by a gradient that cannot be trusted."""
    if diagnosis.flat and not diagnosis.bypass:  # so the margins say nothing of who is close
        _play(replace(SQUARES[-1], wave=math.inf), standings, ball, generator)
        return
    for round in SQUARES:
        telling = _play(round, standings, ball, generator)
        if not (telling or (diagnosis.flat and round is SQUARES[0])):
            break


def _play(round: Round, standings: Standings, ball: Ball, generator: Generator) -> bool:
    """Attack the closest pairs first, for as long as it pays. True if it made a difference."""
    rows, columns = _closest_first(standings, round)
    before = standings.margins[rows, columns]
    wave = math.ceil(min(round.wave * max(1, int(standings.standing.sum())), len(rows)))
    waiting = torch.ones(len(rows), dtype=torch.bool)
    due = torch.arange(len(rows)) < wave
    gains = torch.zeros_like(before)
    while len(pairs := (due & waiting & standings.standing[rows]).nonzero()[:, 0]):
        for part in pairs.repeat(round.restarts).split(standings.subject.pass_size):
            if len(live := part[standings.standing[rows[part]]]):
                round.attack(standings, ball, rows[live], columns[live], generator)
        waiting[pairs] = False
        gains[pairs] = before[pairs] - standings.margins[rows[pairs], columns[pairs]]
        due |= before <= REACH * gains.max()
        if not standings.standing[rows[pairs]].all():
            due[(waiting & standings.standing[rows]).nonzero()[:wave, 0]] = True
    telling = gains > TELLING_GAIN * standings.clean[rows, columns]
    return bool((telling | ~standings.standing[rows]).any())


def _closest_first(standings: Standings, round: Round) -> tuple[Tensor, Tensor]:
    wanted = (torch.arange(standings.margins.shape[1]) > 0) == round.each_rival
    wanted = wanted & ~(standings.margins > round.within * standings.clean)
    rows, columns = (standings.standing[:, None] & wanted).nonzero().T
    order = standings.margins[rows, columns].argsort(stable=True)
    return rows[order], columns[order]
