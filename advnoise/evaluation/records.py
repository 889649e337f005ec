"""What became of each photo, and the figures that follow from that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from advnoise.evaluation.data import Unreadable
from advnoise.evaluation.settings import EvaluationSettings

Z = 1.959964
"""Standard deviations that hold 95% of a normal distribution."""


@dataclass(frozen=True, slots=True)
class PhotoRecord:
    photo: str
    label: str
    label_index: int | None
    """None for a group, such as dog."""
    predicted: str
    margin: float
    """How far the true class's logit leads, without noise."""
    broken_at: float | None
    """The least eps that broke it: 0 if the model was wrong already, None if it stood."""
    fooled_as: str | None
    distance: float | None
    """The norm of the noise that broke it, on the 0–1 scale."""
    attack: str | None
    """gradient, bypass, square, or own."""
    example: str | None
    """The example's path within the folder given to `save_examples`."""

    def stands(self, eps: float) -> bool:
        return self.broken_at is None or self.broken_at > eps


@dataclass(frozen=True)
class Figures:
    model: str
    data: str
    settings: EvaluationSettings
    records: Sequence[PhotoRecord]
    unreadable: Sequence[Unreadable]
    chance: float
    """The accuracy of guessing."""
    caveat: str
    """The model's own, such as that its preprocessing was assumed."""
    flat: bool
    unanswered: int
    """Photos that were lost to a tie or a NaN, with or without noise."""
    random: bool
    resumed: int
    """Photos whose outcome came from the record of an earlier run."""
    seconds: float

    def right(self, eps: float) -> int:
        return sum(record.stands(eps) for record in self.records)

    def broken_by(self, attack: str) -> int:
        return sum(record.attack == attack for record in self.records)

    @property
    def clean_accuracy(self) -> float:
        return self.right(0) / len(self.records)

    @property
    def robust_accuracy(self) -> dict[float, float]:
        """An upper bound: a stronger attack can only lower it."""
        return {eps: self.right(eps) / len(self.records) for eps in self.settings.eps}

    def interval(self, eps: float = 0) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy at `eps`, over the choice of photos."""
        right, count = self.right(eps), len(self.records)
        centre = right + Z**2 / 2
        spread = Z * math.sqrt(right * (count - right) / count + Z**2 / 4)
        low, high = ((centre + side * spread) / (count + Z**2) for side in (-1, 1))
        return low if right else 0.0, high if right < count else 1.0
