"""How near each photo of a batch has come to a wrong class, in the scores that attacks follow."""

import math

import torch
from torch import Tensor

from advnoise.evaluation.ball import Ball
from advnoise.evaluation.subject import NEAREST, Subject, margins
from advnoise.evaluation.verification import Verifier

RIVALS = 9
"""Wrong classes that are tried for each photo, as in AutoAttack."""


class Standings:
    """A pair is a photo and one of its rivals. Column 0 is the rival `NEAREST`."""

    def __init__(
        self, verifier: Verifier, subject: Subject | None = None, bypassed: bool = False
    ) -> None:
        """`subject` gives the scores, if the verifier's model does not.

        If they are `bypassed`, whatever a gradient finds in them counts as found by a bypass.
        """
        self.verifier, self.subject, self._bypassed = (
            verifier,
            subject or verifier.subject,
            bypassed,
        )
        self.photos, self.truth = photos, truth = verifier.photos, verifier.truth
        self.standing = verifier.robust
        logits = subject.verdicts(photos) if subject else verifier.clean
        unused = self.subject.unused(logits)
        count = min(RIVALS, int((~unused).sum()) - 1)
        ranked = logits.masked_fill(truth | unused, -math.inf).topk(count).indices
        ranked = ranked.masked_fill(truth.gather(1, ranked), NEAREST)  # past a large group's rivals
        self.rivals = torch.cat([torch.full((len(photos), 1), NEAREST), ranked], 1)
        self.clean = torch.stack([margins(logits, truth, r) for r in self.rivals.T], 1).float()
        self.margins = self.clean.clone()
        """The least that each pair has reached."""
        self.best = photos.clone()
        """The picture that gave each photo's margin in column 0."""

    def note(
        self, rows: Tensor, columns: Tensor, pictures: Tensor, logits: Tensor, ball: Ball, by: str
    ) -> None:
        """Keep what is nearer than before, and verify wherever the true class seems not to lead."""
        truth = self.truth[rows]
        reached = margins(logits, truth, self.rivals[rows, columns]).float().nan_to_num(math.inf)
        places = rows * self.margins.shape[1] + columns
        leads = margins(logits, truth).float()
        nearest = leads.nan_to_num(math.inf)
        nearer = nearest < self.margins[rows, 0]
        self.margins[:, 0].scatter_reduce_(0, rows, nearest, "amin")
        self.margins.view(-1).scatter_reduce_(0, places, reached, "amin")
        for n in (nearer & (nearest == self.margins[rows, 0])).nonzero()[:, 0].tolist():
            self.best[rows[n]] = pictures[n]
        by = "bypass" if self._bypassed and by == "gradient" else by
        for n in (~(leads > 0)).nonzero()[:, 0].tolist():
            self.verifier.verify(int(rows[n]), pictures[n], ball, by)

    def hear_last(self, ball: Ball) -> None:
        """Verify the best picture of each photo that stands, which rough logits may have hidden."""
        for row in self.standing.nonzero()[:, 0].tolist():
            self.verifier.verify(row, self.best[row], ball, "gradient", last=True)
