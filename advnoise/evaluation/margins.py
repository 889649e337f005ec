"""How near each photo of a batch has come to a wrong class, in the scores that attacks follow."""

import math

import torch
from torch import Tensor

from advnoise.attacks.objectives import Goal
from advnoise.attacks.problem import Iterate
from advnoise.evaluation.model_under_test import ModelUnderTest, margins
from advnoise.evaluation.verification import Budget, Verifier

RIVALS = 9
"""Wrong classes that are tried for each photo, as in AutoAttack."""


class BestMargins:
    """A row for each photo and a column for each rival. In column 0, any wrong class will do."""

    def __init__(
        self, verifier: Verifier, tested: ModelUnderTest | None = None, bypassed: bool = False
    ) -> None:
        """`tested` gives the scores, if the verifier's model does not.

        If they are `bypassed`, whatever a gradient finds in them counts as found by a bypass.
        """
        self.verifier, self.tested, self._bypassed = verifier, tested or verifier.tested, bypassed
        truth = verifier.truth[:, None]
        logits = tested.verdicts(verifier.photos) if tested else verifier.clean
        unused = self.tested.unused(logits)
        count = min(RIVALS, int((~unused).sum()) - 1)
        ranked = logits.masked_fill(verifier.truth | unused, -math.inf).topk(count).indices
        rivals = ranked[..., None] == torch.arange(logits.shape[1])
        rivals = rivals.where(~(rivals & truth).any(2, keepdim=True), ~truth)  # a group's too few
        self._rivals = torch.cat([~truth, rivals], 1)
        self.clean = -Goal(self._rivals, truth, False).lead(logits[:, None]).float()
        self.least = self.clean.clone()
        """The least margin that each pair has reached."""
        self.pictures = verifier.photos.clone()
        """The picture that gave each photo's margin in column 0."""

    def goal(self, rows: Tensor, columns: Tensor) -> Goal:
        """A NaN meets it, since that is no right answer."""
        return Goal(self._rivals[rows, columns], self.verifier.truth[rows], False, nan_margin=1e9)

    def update(
        self, rows: Tensor, columns: Tensor, iterate: Iterate, budget: Budget, by: str
    ) -> None:
        """Keep what is nearer than before, and verify wherever the true class seems not to lead."""
        pictures, outputs = iterate.pictures, iterate.outputs
        logits = outputs[0].logits.detach()
        if len(outputs) > 1:
            logits = torch.stack([output.logits.detach() for output in outputs]).mean(0)
        leads = margins(logits, self.verifier.truth[rows]).float()
        reached = -iterate.problem.goal.lead(logits).float().nan_to_num(-math.inf)
        nearest, least = leads.nan_to_num(math.inf), self.least
        if (nearer := nearest < least[rows, 0]).any():
            least[:, 0].scatter_reduce_(0, rows, nearest, "amin")
            # A photo may be in the batch several times. The last of its best pictures is kept.
            places = (nearer & (nearest == least[rows, 0])).nonzero()[:, 0]
            last = torch.full((len(least),), -1).scatter_reduce_(0, rows[places], places, "amax")
            self.pictures[rows[last[last >= 0]]] = pictures[last[last >= 0]]
        least.view(-1).scatter_reduce_(0, rows * least.shape[1] + columns, reached, "amin")
        by = "bypass" if self._bypassed and by == "gradient" else by
        for place in (~(leads > 0)).nonzero()[:, 0].tolist():
            self.verifier.verify(int(rows[place]), pictures[place], budget, by)

    def verify_finally(self, budget: Budget) -> None:
        """Each robust photo's best picture, which inexact logits may have passed over."""
        for row in self.verifier.robust.nonzero()[:, 0].tolist():
            self.verifier.verify(row, self.pictures[row], budget, "gradient", final=True)
