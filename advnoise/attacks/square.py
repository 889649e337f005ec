"""The Square attack (Andriushchenko et al. 2020, arXiv 1912.00049), which needs no gradients.

The paper starts from random coloured stripes. A variant starts from the best of a few gratings, to
which convolutional networks are sensitive (Tsuzuku and Sato 2019, arXiv 1809.04098).
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from advnoise.attacks import square_moves
from advnoise.attacks.batches import each, known_empty
from advnoise.attacks.eot import Output
from advnoise.attacks.problem import ALL, Iterate, Problem, Steps
from advnoise.attacks.threat_models import Linf

PAPER_BUDGET = 10_000
GRATINGS, AREA_AFTER_GRATINGS = 8, 0.3


def square(
    problem: Problem, tries: Iterable[int], horizon: int = PAPER_BUDGET, gratings: bool = False
) -> Steps:
    """d ← d with a random square redrawn, unless that lowers the margin.

    `tries` are the numbers of squares that each step tries side by side, on the same d. Those
    that help are then tried together. The squares shrink as in a run of `horizon` queries.
    """
    eps, generator = problem.threat.eps, problem.generator
    *_, height, width = shape = problem.threat.pictures.shape
    start, move = square_moves.l2_start, square_moves.l2_move
    if isinstance(problem.threat, Linf):
        start, move = square_moves.linf_start, square_moves.linf_move
    opening, area = 0, square_moves.FIRST_AREA
    if gratings:
        start, opening, area = square_moves.gratings, GRATINGS, AREA_AFTER_GRATINGS

    with generator.device:
        first = start(shape, eps, generator)
    best = yield problem.at(first if problem.start is None else problem.start)
    spent, joined = 1, None
    for count in tries:
        current = best.noise.repeat(count, 1, 1, 1)
        with generator.device:
            if spent < opening:
                moves = start(current.shape, eps, generator)
            else:
                side = square_moves.side(spent / horizon, height, width, area)
                moves = move(current, side, eps, generator)
        if joined is not None:
            moves = torch.cat([joined[best.kept], moves[len(best.noise) :]])
        if problem.stochastic and best.kept is not ALL:  # the rest now get other draws
            best = best.problem.at(best.noise)
        tried, joined = (best.problem.at(moves), None) if count == 1 else _side_by_side(best, moves)
        spent += count
        best = yield _better(tried, best)


def _side_by_side(best: Iterate, moves: Tensor) -> tuple[Iterate, Tensor | None]:
    """Each picture's best move, and the sum of those that helped, if several did."""
    pictures = len(best.noise)
    places = torch.arange(len(moves), device=moves.device)
    tried = best.problem[places % pictures].at(moves)
    gains = tried.margin.view(-1, pictures) - best.margin
    winners, helped = tried[pictures * gains.argmax(0) + places[:pictures]], gains > 0
    if known_empty(helped.sum(0) > 1):
        return winners, None
    changes = tried.noise.unflatten(0, gains.shape) - best.noise
    return winners, best.noise + (changes * helped[..., None, None, None]).sum(0)


def _better(tried: Iterate, best: Iterate) -> Iterate:
    """For each picture. Ties are taken, so that the search can cross a plateau."""
    taken = tried.margin >= best.margin
    if best.kept is ALL and known_empty(taken):
        return best
    outputs = [
        Output(old.goal, new.logits.where(taken[:, None], old.logits).detach())
        for new, old in zip(tried.outputs, best.outputs, strict=True)
    ]
    noise = tried.noise.where(each(taken), best.noise)
    return Iterate(best.problem, noise, tried.pictures.where(each(taken), best.pictures), outputs)
