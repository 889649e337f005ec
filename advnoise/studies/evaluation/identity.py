"""Telling whether a model is the one that a record was made with."""

import hashlib
from dataclasses import dataclass

import numpy as np
import torch

from advnoise.studies.evaluation.seeding import seeded
from advnoise.studies.evaluation.subject import Subject

PROBES, LOGITS = 2, 16


@dataclass(frozen=True)
class Identity:
    digest: str
    """Of the weights, the layers and their plain attributes."""
    answers: list[float]
    """Logits for fixed pictures, which show a change in the code or the normalisation."""

    @classmethod
    def of(cls, subject: Subject) -> "Identity":
        module, digest = subject.classifier.module, hashlib.sha256()
        for layer in module.modules():
            attributes = sorted(vars(layer).items())
            plain = [item for item in attributes if isinstance(item[1], int | float | str)]
            digest.update(repr((type(layer).__name__, plain)).encode())
        for tensor in (*module.parameters(), *module.buffers()):
            values = tensor.detach().to_dense().cpu().flatten().contiguous()
            digest.update(values.view(torch.uint8).numpy().data)
        with seeded(subject.classifier, 0):
            logits = subject.exact(subject.probes(PROBES))
        return cls(digest.hexdigest(), logits[:, :LOGITS].nan_to_num(0, 0, 0).flatten().tolist())

    def answers_like(self, answers: list[float]) -> bool:
        """Another processor or number of threads changes the last digits."""
        tolerance = 1e-4 * max(map(abs, self.answers))
        same_length = len(answers) == len(self.answers)
        return same_length and np.allclose(answers, self.answers, 0, tolerance)
