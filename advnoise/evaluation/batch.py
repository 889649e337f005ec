"""The unit of work. A batch's outcome depends on nothing else, wherever and whenever it runs."""

import base64
import functools
import hashlib
import io
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms.functional import to_pil_image

from advnoise.evaluation.attacks import run_own_attack
from advnoise.evaluation.margins import BestMargins
from advnoise.evaluation.model_under_test import ModelUnderTest, margins
from advnoise.evaluation.schedule import attack
from advnoise.evaluation.seeding import seeded
from advnoise.evaluation.settings import EvaluationSettings
from advnoise.evaluation.verification import Budget, Verifier
from advnoise.hardware.cores import making_way

DIAGNOSED, COMPARED = 2, 4
"""Photos of each batch on which the model's gradient is examined, and its last steps."""


@dataclass(frozen=True)
class Batch:
    levels: np.ndarray
    labels: tuple[tuple[int, ...], ...]
    settings: EvaluationSettings

    @functools.cached_property
    def digest(self) -> str:
        about = repr((self.levels.shape, self.labels, self.settings)).encode()
        return hashlib.sha256(about + self.levels.tobytes()).hexdigest()


@dataclass(frozen=True)
class PhotoOutcome:
    predicted: int | None
    """None for a tie with the true class or a NaN, as `fooled_as` is beside an example."""
    margin: float
    broken_at: float | None = None
    fooled_as: int | None = None
    distance: float | None = None
    attack: str | None = None
    png: str | None = None
    """The example, in Base64."""


@dataclass(frozen=True)
class BatchOutcome:
    flat: bool
    verdicts: list[PhotoOutcome]


def run_batch(tested: ModelUnderTest, batch: Batch) -> BatchOutcome:
    seed = int(batch.digest[:8], 16)
    with making_way(), torch.enable_grad(), seeded(tested.classifier, seed):
        photos = torch.tensor(batch.levels) / 255
        truth = torch.zeros(len(photos), len(tested.classifier.labels), dtype=torch.bool)
        for row, indices in zip(truth, batch.labels, strict=True):
            row[list(indices)] = True
        verifier = Verifier(tested, photos, truth)
        right = verifier.robust.tolist()
        surest = margins(verifier.clean, truth).nan_to_num(-math.inf).argsort(descending=True)
        examined = verifier.robust.argsort(descending=True, stable=True)
        examined = examined[: min(DIAGNOSED, tested.pass_size)]
        own = tested.diagnose(photos[examined], truth[examined])
        passes = [(BestMargins(verifier), own, torch.Generator().manual_seed(seed))]
        # First the network without its last steps, and then the model as it is.
        if raw := tested.raw_network(photos[surest[:COMPARED]]):
            best = BestMargins(verifier, raw, bypassed=own.flat or own.bypass)
            diagnosis = raw.diagnose(photos[examined], truth[examined])
            passes.insert(0, (best, diagnosis, torch.Generator().manual_seed(seed)))
        for eps in filter(None, batch.settings.eps):  # a photo stays broken at a larger eps
            budget = Budget(batch.settings.norm, eps)
            for best, diagnosis, generator in passes:
                attack(best, budget, diagnosis, generator)
            for own_attack in tested.own_attacks:
                run_own_attack(own_attack, verifier, budget)
    verdicts = [_verdict(verifier, row, right[row]) for row in range(len(photos))]
    return BatchOutcome(own.flat, verdicts)


def _verdict(verifier: Verifier, row: int, right: bool) -> PhotoOutcome:
    logits = verifier.clean[row]
    margin = margins(logits[None], verifier.truth[row]).float().nan_to_num().item()
    clean = verifier.predicted(row, logits), margin
    if (found := verifier.examples.get(row)) is None:
        return PhotoOutcome(*clean, broken_at=None if right else 0.0)
    png = encoded((255 * found.picture).round().byte())
    return PhotoOutcome(*clean, found.eps, found.predicted, found.distance, found.attack, png)


def encoded(levels: Tensor) -> str:
    file = io.BytesIO()
    to_pil_image(levels).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
