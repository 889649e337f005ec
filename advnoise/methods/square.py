"""The Square attack (Andriushchenko et al. 2020, arXiv 1912.00049), which needs no gradients.

The paper starts from random coloured stripes. This variant starts from the best of a few gratings,
to which convolutional networks are sensitive (Tsuzuku and Sato 2019, arXiv 1809.04098).
"""

__lazy_modules__ = ["advnoise.methods.problem", "advnoise.methods.squares", "torch"]


import torch
from torch import Tensor

import advnoise.methods.squares as squares
from advnoise import settings
from advnoise.methods.base import Method, Outcome, Proposals
from advnoise.methods.problem import Probe, Problem

LARGEST_BATCH = 8
QUERIES_FOR_EACH = 8
"""A batch grows by one for this many queries spent, so that an easy photo is not overpaid."""
SIDE = 256
"""The noise's short side, at most. Anything finer is lost in the model's resize."""
OPENING = 8
"""Queries that each try a grating over the whole picture."""
FIRST_AREA = 0.3
PAPER_BUDGET = 10_000
"""The squares shrink as in a run of this many queries, whatever the budget is."""
VERIFICATIONS = 2
"""Queries that are kept back from the budget."""


def propose(problem: Problem, radius: float, queries: int) -> Proposals:
    """d ← d with a random square set to ±radius in each channel, if that raises the margin.

    The squares of a batch are tried on the same d. Those that help are then tried together.
    """

    grid, bound = problem.grid, int(radius) / 255
    channels, *size = grid.pixels.shape
    rows, columns = (max(round(side * min(SIDE / min(size), 1)), 2) for side in size)
    generator = torch.Generator().manual_seed(problem.seed)

    def probes(tries: Tensor) -> list[Probe]:
        noises = torch.nn.functional.interpolate(tries, size, mode="nearest-exact")
        return problem.probes(list(noises))

    def gratings(count: int) -> Tensor:
        return bound * squares.gratings((count, channels, rows, columns), generator)

    kept, joined = gratings(1)[0], gratings(0)
    best = yield probes(kept[None])[0]
    while (left := queries - VERIFICATIONS - (spent := problem.spent())) > 0:
        count = min(1 + spent // QUERIES_FOR_EACH, LARGEST_BATCH, left)
        if spent <= OPENING:
            moves = gratings(count)
        else:
            side = squares.side(spent / PAPER_BUDGET, rows, columns, FIRST_AREA)
            moves = squares.linf_move(kept.expand(count, -1, -1, -1), side, bound, generator)
        tries = torch.cat([joined, moves])[:count]
        found = probes(tries)
        gains = torch.tensor([probe.margin - best.margin for probe in found])
        helped = tries[gains > 0]
        joined = (kept + (helped - kept).sum(0)).clamp(-bound, bound)[None][: len(helped) > 1]
        if len(helped):
            best, kept = found[int(gains.argmax())], tries[int(gains.argmax())]
        best = yield best
    return Outcome.SPENT


METHOD = Method(
    "square",
    propose,
    (
        settings.Setting(
            "radius", "The most levels that a value may move.", 12, (1, 255), (1, 32, 1)
        ),
        settings.Setting(
            "queries",
            "The most pictures to show the model.",
            2000,
            (4, 10**6),
            (10, 5000, 10),
            True,
        ),
    ),
    summary="Uses no gradients, only the model's scores. It repaints random squares of the noise "
    "and keeps those that help, so it takes many queries and its noise is far larger.",
    formula="d ← d with a random square set to ±radius, if the margin grows",
    advice="Allow more queries or a larger radius. Without gradients, a target takes thousands.",
    needs_gradients=False,
)
