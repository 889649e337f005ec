"""Telling whether a model is the one that a record was made with."""

import hashlib
from dataclasses import dataclass

import numpy as np
import torch

from advnoise.evaluation.model_under_test import ModelUnderTest
from advnoise.evaluation.seeding import seeded
from advnoise.models.wrapping.copies import plain_attributes, tensors
from advnoise.models.wrapping.outputs import typical_change

PROBES, LOGITS = 2, 16


@dataclass(frozen=True)
class Identity:
    digest: str
    """Of the weights, the layers, their plain attributes, and whether the user adds attacks."""
    answers: list[float]
    """Logits for fixed pictures, which show a change in the code or the normalisation."""

    @classmethod
    def of(cls, tested: ModelUnderTest) -> "Identity":
        module, digest = tested.classifier.in_own_precision.module, hashlib.sha256()
        for layer in module.modules():
            digest.update(repr((type(layer).__name__, plain_attributes(layer))).encode())
        digest.update(b"own attacks" * bool(tested.own_attacks))
        for tensor in tensors(module):
            digest.update(tensor.cpu().flatten().contiguous().view(torch.uint8).numpy().data)
        with seeded(tested.classifier, 0):
            logits = tested.exact(tested.probes(PROBES))
        return cls(digest.hexdigest(), logits[:, :LOGITS].nan_to_num(0, 0, 0).flatten().tolist())

    def answers_like(self, answers: list[float]) -> bool:
        """Another processor or number of threads changes the last digits."""
        tolerance = 1e-3 * typical_change(*torch.tensor(self.answers).view(PROBES, -1))
        same_length = len(answers) == len(self.answers)
        return same_length and np.allclose(answers, self.answers, 2e-7, tolerance)
