"""Which photos of a batch are still robust, by the untouched model's own answers.

A photo is robust only while its true class strictly leads, in logits without a NaN.
"""

import math
from dataclasses import dataclass

from torch import Tensor

from advnoise.evaluation.ball import Ball
from advnoise.evaluation.subject import Subject, margins
from advnoise.models.classifier import averaged

CLEARANCE = 2e-5
"""The share of the logits' range by which a wrong class must lead, to lead on any machine."""


@dataclass(frozen=True)
class Example:
    picture: Tensor
    predicted: int | None
    """None for a tie with the true class, or a NaN."""
    margin: float
    eps: float
    attack: str


class Verifier:
    def __init__(self, subject: Subject, photos: Tensor, truth: Tensor) -> None:
        self.subject, self.photos, self.truth = subject, photos, truth
        self.clean = subject.verdicts(photos)
        """The logits without noise."""
        self.robust = margins(self.clean, truth) > 0
        self.open = self.robust.clone()
        """Photos that an attack under way goes on with. After a tie, it looks for a clear miss."""
        self.examples: dict[int, Example] = {}
        behind = self.clean.amax(1, keepdim=True) - self.clean
        self._clearance = CLEARANCE * behind[:, ~subject.unused(self.clean)].amax(1)

    def predicted(self, row: int, logits: Tensor) -> int | None:
        decided = margins(logits[None], self.truth[row]).abs() > 0
        return int(logits.argmax()) if decided else None

    def verify(self, row: int, picture: Tensor, ball: Ball, by: str, last: bool = False) -> None:
        """Ask the untouched model about this picture alone.

        A random model must be wrong in every draw, or else repeated asking would find a lucky
        one. The `last` check of a photo uses the mean over draws, as for the clean photo.
        """
        if not self.open[row] or not ball.holds((picture - self.photos[row])[None]):
            return
        draws = self.subject.draws(picture[None])[:, 0]
        verdict = averaged(draws)
        leads = margins(verdict[None] if last else draws, self.truth[row])
        margin = leads.nan_to_num(-math.inf).max().item()
        known = self.examples.get(row)
        if margin <= 0 and (known is None or margin < known.margin):
            predicted = self.predicted(row, verdict)
            self.examples[row] = Example(picture.byte(), predicted, margin, ball.eps, by)
            self.robust[row], self.open[row] = False, margin >= -self._clearance[row]
