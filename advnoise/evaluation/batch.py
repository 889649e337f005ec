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

from advnoise.evaluation.ball import BALLS
from advnoise.evaluation.rounds import attack
from advnoise.evaluation.seeding import seeded
from advnoise.evaluation.settings import Settings
from advnoise.evaluation.standings import Standings
from advnoise.evaluation.subject import Subject, margins
from advnoise.evaluation.verification import Verifier
from advnoise.hardware.cores import making_way

DIAGNOSED, COMPARED = 2, 4
"""Photos of each batch on which the model's gradient is examined, and its ending."""


@dataclass(frozen=True)
class Batch:
    levels: np.ndarray
    labels: tuple[tuple[int, ...], ...]
    settings: Settings

    @functools.cached_property
    def digest(self) -> str:
        about = repr((self.levels.shape, self.labels, self.settings)).encode()
        return hashlib.sha256(about + self.levels.tobytes()).hexdigest()


@dataclass(frozen=True)
class Verdict:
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
class Outcome:
    flat: bool
    verdicts: list[Verdict]


def run_batch(subject: Subject, batch: Batch) -> Outcome:
    seed = int(batch.digest[:8], 16)
    with making_way(), torch.enable_grad(), seeded(subject.classifier, seed):
        photos = torch.tensor(batch.levels).float()
        truth = torch.zeros(len(photos), len(subject.classifier.labels), dtype=torch.bool)
        for row, indices in zip(truth, batch.labels, strict=True):
            row[list(indices)] = True
        verifier = Verifier(subject, photos, truth)
        right = verifier.robust.tolist()
        surest = margins(verifier.clean, truth).nan_to_num(-math.inf).argsort(descending=True)
        examined = verifier.robust.argsort(descending=True, stable=True)
        examined = examined[: min(DIAGNOSED, subject.pass_size)]
        own = subject.diagnose(photos[examined], truth[examined])
        passes = [(Standings(verifier), own, torch.Generator().manual_seed(seed))]
        # First the bare network, just as if it had no ending; then the model as it is.
        if bare := subject.without_bending(photos[surest[:COMPARED]]):
            standings = Standings(verifier, bare, bypassed=own.flat or own.bypass)
            diagnosis = bare.diagnose(photos[examined], truth[examined])
            passes.insert(0, (standings, diagnosis, torch.Generator().manual_seed(seed)))
        for eps in filter(None, batch.settings.eps):  # what falls stays fallen at a larger eps
            for standings, diagnosis, generator in passes:
                attack(standings, BALLS[batch.settings.norm](eps), diagnosis, generator)
    verdicts = [_verdict(verifier, row, right[row], batch.settings) for row in range(len(photos))]
    return Outcome(own.flat, verdicts)


def _verdict(verifier: Verifier, row: int, right: bool, settings: Settings) -> Verdict:
    logits = verifier.clean[row]
    margin = margins(logits[None], verifier.truth[row]).float().nan_to_num().item()
    clean = verifier.predicted(row, logits), margin
    if (found := verifier.examples.get(row)) is None:
        return Verdict(*clean, broken_at=None if right else 0.0)
    noise = (found.picture - verifier.photos[row]).double()
    distance = float(BALLS[settings.norm](found.eps).norm(noise[None])) / 255
    png = encoded(found.picture)
    return Verdict(*clean, found.eps, found.predicted, distance, found.attack, png)


def encoded(levels: Tensor) -> str:
    file = io.BytesIO()
    to_pil_image(levels).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
