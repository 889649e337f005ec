"""The unit of work. A batch's outcome depends on nothing else, wherever and whenever it runs."""

import base64
import functools
import hashlib
import io
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms.functional import to_pil_image

from advnoise.studies.evaluation.ball import BALLS
from advnoise.studies.evaluation.rounds import attack
from advnoise.studies.evaluation.seeding import seeded
from advnoise.studies.evaluation.settings import Settings
from advnoise.studies.evaluation.standings import Standings
from advnoise.studies.evaluation.subject import Subject

DIAGNOSED = 2
"""Photos of each batch on which the model's gradient is examined."""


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
    predicted: int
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
    with torch.enable_grad(), seeded(subject.classifier, seed):
        photos = torch.tensor(batch.levels).float()
        truth = torch.zeros(len(photos), len(subject.classifier.labels), dtype=torch.bool)
        for row, indices in zip(truth, batch.labels, strict=True):
            row[list(indices)] = True
        standings = Standings(subject, photos, truth)
        right = standings.standing.clone()
        examined = right.argsort(descending=True, stable=True)[: min(DIAGNOSED, subject.pass_size)]
        diagnosis = subject.diagnose(photos[examined], truth[examined])
        generator = torch.Generator().manual_seed(seed)
        for eps in filter(None, batch.settings.eps):  # what falls stays fallen at a larger eps
            attack(standings, BALLS[batch.settings.norm](eps), diagnosis, generator)
    verdicts = [_verdict(standings, n, bool(right[n]), batch.settings) for n in range(len(photos))]
    return Outcome(diagnosis.flat, verdicts)


def _verdict(standings: Standings, row: int, right: bool, settings: Settings) -> Verdict:
    clean = int(standings.predicted[row]), float(standings.clean[row, 0].nan_to_num())
    if (fall := standings.falls.get(row)) is None:
        return Verdict(*clean, broken_at=None if right else 0.0)
    noise = (fall.picture - standings.photos[row]).double()
    distance = float(BALLS[settings.norm](fall.eps).norm(noise[None])) / 255
    return Verdict(*clean, fall.eps, fall.predicted, distance, fall.attack, encoded(fall.picture))


def encoded(levels: Tensor) -> str:
    file = io.BytesIO()
    to_pil_image(levels).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
