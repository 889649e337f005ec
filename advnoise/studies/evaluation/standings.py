"""How near each photo of a batch has come to a wrong class, and the verdict on it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from advnoise.models.classifier import averaged
from advnoise.studies.evaluation.ball import Ball
from advnoise.studies.evaluation.subject import NEAREST, Subject, margins

RIVALS = 9
"""Wrong classes that are tried for each photo, as in AutoAttack."""
CLEARANCE = 2e-5
"""The share of the largest logit by which a wrong class must lead, to lead on any machine."""


@dataclass(frozen=True)
class Fall:
    picture: Tensor
    predicted: int
    eps: float
    attack: str


class Standings:
    """A pair is a photo and one of its rivals. Column 0 is the rival `NEAREST`."""

    def __init__(self, subject: Subject, photos: Tensor, truth: Tensor) -> None:
        self.subject, self.photos, self.truth = subject, photos, truth
        logits = self._verdicts(subject.draws(photos))
        self.predicted = logits.argmax(1)
        self.standing = truth.gather(1, self.predicted[:, None])[:, 0] & ~logits.isnan().any(1)
        count = min(RIVALS, logits.shape[1] - 1)
        ranked = logits.masked_fill(truth, -math.inf).topk(count).indices
        ranked = ranked.masked_fill(truth.gather(1, ranked), NEAREST)  # past a large group's rivals
        self.rivals = torch.cat([torch.full((len(photos), 1), NEAREST), ranked], 1)
        self.clean = torch.stack([margins(logits, truth, r) for r in self.rivals.T], 1).float()
        self.margins = self.clean.clone()
        """The least that each pair has reached."""
        self.best = photos.clone()
        """The picture that gave each photo's margin in column 0."""
        self.falls: dict[int, Fall] = {}

    def note(
        self, rows: Tensor, columns: Tensor, pictures: Tensor, logits: Tensor, ball: Ball, by: str
    ) -> None:
        """Keep what is nearer than before, and verify what seems to be past the boundary."""
        truth = self.truth[rows]
        reached = margins(logits, truth, self.rivals[rows, columns]).float().nan_to_num(math.inf)
        places = rows * self.margins.shape[1] + columns
        nearest = margins(logits, truth).float().nan_to_num(math.inf)
        nearer = nearest < self.margins[rows, 0]
        self.margins[:, 0].scatter_reduce_(0, rows, nearest, "amin")
        self.margins.view(-1).scatter_reduce_(0, places, reached, "amin")
        for n in (nearer & (nearest == self.margins[rows, 0])).nonzero()[:, 0].tolist():
            self.best[rows[n]] = pictures[n]
        for n in (nearest < 0).nonzero()[:, 0].tolist():
            self.verify(int(rows[n]), pictures[n], ball, by)

    def hear_last(self, ball: Ball) -> None:
        """Verify the best picture of each photo that stands, which rough logits may have hidden."""
        for row in self.standing.nonzero()[:, 0].tolist():
            self.verify(row, self.best[row], ball, "gradient", last=True)

    def verify(self, row: int, picture: Tensor, ball: Ball, by: str, last: bool = False) -> None:
        """Ask the untouched model about this picture alone.

        A random model must be wrong in every draw, or else repeated asking would find a lucky
        one. Only at a photo's `last` hearing does the mean decide, as for the clean photo.
        """
        if not self.standing[row] or not ball.holds((picture - self.photos[row])[None]):
            return
        draws = self.subject.draws(picture[None])
        verdict = self._verdicts(draws)
        logits = verdict if last else draws[:, 0]
        clearance = CLEARANCE * logits.nan_to_num(0, 0, 0).abs().amax(1)
        if (margins(logits, self.truth[row]) < -clearance).all():
            self.standing[row] = False
            self.falls[row] = Fall(picture.byte(), int(verdict.argmax()), ball.eps, by)

    @staticmethod
    def _verdicts(draws: Tensor) -> Tensor:
        return torch.stack([averaged(one) for one in draws.unbind(1)])
