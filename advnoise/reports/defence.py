"""The plain digit model beside the robust one, as data. It needs no torch."""

import functools
import json
from dataclasses import dataclass

import numpy as np

from advnoise.models.mnist import CURVES

BUDGET_STEP = 0.02
BUDGETS = tuple(round(step * BUDGET_STEP, 2) for step in range(26))
"""The most by which any pixel may change, on the 0–1 scale."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """The attack on one digit and model, at one budget."""

    model: str
    truth: int
    misread: bool
    """Whether the model is wrong without any noise."""
    picture: np.ndarray
    """The one that fooled the model, or else the one that came closest."""
    noise: np.ndarray
    label: int
    probability: float

    @property
    def fooled(self) -> bool:
        return self.label != self.truth


@functools.cache
def accuracies() -> dict[str, dict[float, float]]:
    """By model and budget, the robust accuracy that `evaluate` found on the held-out digits.

    `scripts/digit_curves.py` measures them.
    """
    stored = json.loads(CURVES.read_text("utf-8"))
    return {
        name: {float(budget): right / stored["digits"] for budget, right in curve["right"].items()}
        for name, curve in stored["models"].items()
    }
