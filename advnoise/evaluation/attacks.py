"""The attacks. Each works on some pairs of a batch, and drops those whose photo has fallen."""

import math
from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from advnoise.evaluation.ball import Ball
from advnoise.evaluation.seeding import seeded
from advnoise.evaluation.standings import Standings
from advnoise.evaluation.subject import margins
from advnoise.methods import squares

FIRST_STEP, LAST_STEP = 1.6, 0.04
"""In radii of the ball."""
JITTER = 0.4
"""Noise on the first gradient, as a share of its mean size. It shakes off poor local optima."""


@dataclass(frozen=True)
class Descent:
    """PGD on the margin to one rival (Madry et al. 2018; Gowal et al. 2019).

    The step shrinks along a cosine, and the ReLUs' derivative sharpens from `softness[0]` to
    `softness[1]`. The margin, unlike cross-entropy, does not saturate when logits are large.
    """

    steps: int
    softness: tuple[float, float]
    scatter: float | None = 0.3
    """How far from the photo it starts, in radii. None: at the best picture so far."""
    bypass: bool = False

    @property
    def name(self) -> str:
        return "bypass" if self.bypass else "gradient"

    def __call__(
        self, standings: Standings, ball: Ball, rows: Tensor, columns: Tensor, generator: Generator
    ) -> None:
        photos = standings.photos[rows]
        if self.scatter is None:
            noise = standings.best[rows] - photos
        else:
            noise = self.scatter * ball.steepest(torch.randn(photos.shape, generator=generator))
        noise = ball.project(noise, photos)
        for step in range(self.steps):
            progress = step / (self.steps - 1)
            pictures = ball.picture(noise, photos)
            logits, gradient = standings.subject.gradient(
                pictures,
                standings.truth[rows],
                standings.rivals[rows, columns],
                self.softness[0] ** (1 - progress) * self.softness[1] ** progress,
                self.bypass,
            )
            standings.note(rows, columns, pictures, logits, ball, self.name)
            strength = gradient.abs().mean((1, 2, 3), keepdim=True)
            if self.scatter:
                jitter = torch.rand(gradient.shape, generator=generator).sub_(0.5) * math.sqrt(12)
                gradient = gradient + jitter * (JITTER * (1 - progress) * strength)
            heading = ball.useful(gradient, pictures)
            size = LAST_STEP + (FIRST_STEP - LAST_STEP) * (1 + math.cos(math.pi * progress)) / 2
            noise = ball.project(noise + size * ball.steepest(heading), photos)
            going = standings.verifier.open[rows] & (strength.flatten() > 0)
            if not going.any():
                return
            if not going.all():
                rows, columns, photos, noise = (t[going] for t in (rows, columns, photos, noise))


@dataclass(frozen=True)
class Square:
    """Random search, which needs no gradient (Andriushchenko et al. 2020)."""

    queries: int
    resume: bool = False
    """Whether it starts at the best picture so far."""
    name = "square"

    def __call__(
        self, standings: Standings, ball: Ball, rows: Tensor, columns: Tensor, generator: Generator
    ) -> None:
        photos = standings.photos[rows]
        noise = standings.best[rows] - photos
        proposal = noise if self.resume else ball.square_start(photos, generator)
        least = torch.full((len(rows),), math.inf, dtype=torch.float64)
        model = standings.subject.classifier
        draw = int(torch.randint(2**31, (), generator=generator)) if model.random else 0
        for query in range(self.queries):
            proposal = ball.project(proposal, photos)
            pictures = ball.picture(proposal, photos)
            with seeded(model, draw):  # or a random model's noise would drown a square's effect
                logits = standings.subject.exact(pictures)
            reached = margins(logits, standings.truth[rows]).nan_to_num(-math.inf)
            # Ties are taken, so that the search can cross a plateau.
            noise = proposal.where((reached <= least)[:, None, None, None], noise)
            if (reached < least).any():
                least = torch.fmin(least, reached)
                standings.note(rows, columns, pictures, logits, ball, self.name)
                going = standings.verifier.open[rows]
                if not going.any():
                    return
                rows, columns, photos = rows[going], columns[going], photos[going]
                noise, least = noise[going], least[going]
                if model.random and not going.all():  # the rest now get other draws
                    least.fill_(math.inf)
            side = squares.side(query / self.queries, *photos.shape[2:])
            proposal = ball.square_move(noise, side, generator)
