"""A defence that helps: `evaluate`'s attack on one digit, for the plain and the robust model.

The robust one was trained on such attacks (Madry et al. 2018, arXiv 1706.06083).
"""

import functools
from collections.abc import Iterator

import numpy as np
import torch
from PIL import Image

from advnoise.evaluation.ball import LinfBall
from advnoise.evaluation.rounds import attack
from advnoise.evaluation.settings import whole_levels
from advnoise.evaluation.standings import Standings
from advnoise.evaluation.subject import Subject
from advnoise.evaluation.verification import Verifier
from advnoise.models.sources import digits
from advnoise.reports.defence import BUDGETS, Attempt


@functools.cache
def _subject(model: str) -> Subject:
    """Kept apart from the named models, so that these push no large one out of memory."""
    return Subject(digits.load(model, "cpu"))


def reading(digit: Image.Image) -> int:
    """What both models together take it for. It stands in for a drawing's label."""
    chances = [_subject(model).classifier.see(digit).softmax(0) for model in digits.NAMES]
    return int(torch.stack(chances).sum(0).argmax())


@torch.enable_grad()
def attempt(model: str, digit: Image.Image, truth: int, budget: float) -> Attempt:
    subject = _subject(model)
    photos = subject.levels(digit, fitted=True)[None].float()
    right = (torch.arange(len(subject.classifier.labels)) == truth)[None]
    standings = Standings(verifier := Verifier(subject, photos, right))
    misread = not verifier.robust[0]
    if whole_levels(budget) and not misread:
        diagnosis, generator = subject.diagnose(photos, right), torch.Generator().manual_seed(0)
        attack(standings, LinfBall(budget), diagnosis, generator)
    picture = verifier.examples[0].picture if verifier.examples else standings.best[0].byte()
    top = subject.classifier.top(subject.exact(picture[None].float())[0])[0]
    noise = (picture - photos[0])[0].numpy().astype(np.int16)
    return Attempt(model, truth, misread, picture[0].numpy(), noise, top.index, top.probability)


def fooling_budgets(model: str, digit: Image.Image, truth: int) -> Iterator[float]:
    """From the largest down, for as long as the attack works.

    An attack that works ends within a few steps, so this costs little more than one that fails.
    """
    for budget in reversed(BUDGETS):
        if not attempt(model, digit, truth, budget).fooled:
            return
        yield budget
