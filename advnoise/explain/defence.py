"""A defence that helps: `evaluate`'s attack on one digit, for the plain and the robust model.

The robust one was trained on such attacks (Madry et al. 2018, arXiv 1706.06083).
"""

import functools
from collections.abc import Iterator

import numpy as np
import torch
from PIL import Image

from advnoise.evaluation.margins import BestMargins
from advnoise.evaluation.model_under_test import ModelUnderTest
from advnoise.evaluation.schedule import attack
from advnoise.evaluation.verification import Budget, Verifier
from advnoise.models.sources import digits
from advnoise.reports.defence import BUDGETS, Attempt
from advnoise.settings import whole_levels


@functools.cache
def _tested(model: str) -> ModelUnderTest:
    """Kept apart from the named models, so that these push no large one out of memory."""
    return ModelUnderTest(digits.load(model, "cpu"))


def reading(digit: Image.Image) -> int:
    """What both models together take it for. It stands in for a drawing's label."""
    chances = [_tested(model).classifier.see(digit).softmax(0) for model in digits.NAMES]
    return int(torch.stack(chances).sum(0).argmax())


@torch.enable_grad()
def attempt(model: str, digit: Image.Image, truth: int, budget: float) -> Attempt:
    tested = _tested(model)
    photos = tested.levels(digit, fitted=True)[None] / 255
    right = (torch.arange(len(tested.classifier.labels)) == truth)[None]
    best = BestMargins(verifier := Verifier(tested, photos, right))
    misread = not verifier.robust[0]
    if whole_levels(budget) and not misread:
        diagnosis, generator = tested.diagnose(photos, right), torch.Generator().manual_seed(0)
        attack(best, Budget("linf", budget), diagnosis, generator)
    picture = verifier.examples[0].picture if verifier.examples else best.pictures[0]
    top = tested.classifier.top(tested.exact(picture[None])[0])[0]
    levels, noise = ((255 * each[0]).round().numpy() for each in (picture, picture - photos[0]))
    arrays = levels.astype(np.uint8), noise.astype(np.int16)
    return Attempt(model, truth, misread, *arrays, top.index, top.probability)


def fooling_budgets(model: str, digit: Image.Image, truth: int) -> Iterator[float]:
    """From the largest down, for as long as the attack works.

    An attack that works ends within a few steps, so this costs little more than one that fails.
    """
    for budget in reversed(BUDGETS):
        if not attempt(model, digit, truth, budget).fooled:
            return
        yield budget
