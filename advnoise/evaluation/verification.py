"""Which photos of a batch are still robust, by the untouched model's own answers.

A photo is robust only while its true class strictly leads, in logits without a NaN.
"""

import math
from dataclasses import dataclass

from torch import Tensor

from advnoise.attacks.threat_models import FilledL2, Linf, ThreatModel
from advnoise.evaluation.model_under_test import ModelUnderTest, margins
from advnoise.models.classifier import averaged
from advnoise.settings import whole_levels

CLEARANCE = 2e-5
"""The share of the logits' range by which a wrong class must lead, to lead on any machine."""


@dataclass(frozen=True)
class Budget:
    norm: str
    eps: float

    def threat(self, photos: Tensor) -> ThreatModel:
        if self.norm == "linf":
            return Linf(photos, whole_levels(self.eps) / 255)
        return FilledL2(photos, self.eps)

    def distance(self, picture: Tensor, photo: Tensor) -> float:
        """Exact, since it is counted in levels."""
        levels = (255 * (picture - photo)).round().double()
        return levels.norm(math.inf if self.norm == "linf" else 2).item() / 255


@dataclass(frozen=True)
class Example:
    picture: Tensor
    distance: float
    predicted: int | None
    """None for a tie with the true class, or a NaN."""
    margin: float
    eps: float
    attack: str


class Verifier:
    def __init__(self, tested: ModelUnderTest, photos: Tensor, truth: Tensor) -> None:
        self.tested, self.photos, self.truth = tested, photos, truth
        self.clean = tested.verdicts(photos)
        """The logits without noise."""
        self.robust = margins(self.clean, truth) > 0
        self.open = self.robust.clone()
        """Photos that an attack under way goes on with. After a tie, it looks for a clear miss."""
        self.examples: dict[int, Example] = {}
        behind = self.clean.amax(1, keepdim=True) - self.clean
        self._clearance = CLEARANCE * behind[:, ~tested.unused(self.clean)].amax(1)

    def predicted(self, row: int, logits: Tensor) -> int | None:
        decided = margins(logits[None], self.truth[row]).abs() > 0
        return int(logits.argmax()) if decided else None

    def verify(
        self, row: int, picture: Tensor, budget: Budget, by: str, final: bool = False
    ) -> None:
        """Ask the untouched model about this picture alone.

        A random model must be wrong in every draw, or else repeated asking would find a lucky
        one. The `final` check of a photo uses the mean over draws, as for the clean photo.
        """
        if not self.open[row]:
            return
        if (distance := budget.distance(picture, self.photos[row])) > budget.eps * (1 + 1e-6):
            return
        draws = self.tested.draws(picture[None])[:, 0]
        verdict = averaged(draws)
        leads = margins(verdict[None] if final else draws, self.truth[row])
        margin = leads.nan_to_num(-math.inf).max().item()
        known = self.examples.get(row)
        if margin <= 0 and (known is None or margin < known.margin):
            predicted = self.predicted(row, verdict)
            self.examples[row] = Example(
                picture.clone(), distance, predicted, margin, budget.eps, by
            )
            self.robust[row], self.open[row] = False, margin >= -self._clearance[row]
