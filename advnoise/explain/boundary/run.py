"""`boundary`: the plane of one result."""

__lazy_modules__ = ["advnoise.reports"]

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from advnoise.errors import InputError
from advnoise.explain.boundary.survey import Survey
from advnoise.hardware.cores import making_way
from advnoise.images.files import as_path
from advnoise.models.catalogue import known_labels
from advnoise.models.classifier import Classifier
from advnoise.models.loading import Model, load_model
from advnoise.models.matching import aims_by_model
from advnoise.models.sources import digits
from advnoise.noise.perturbation import Perturbation
from advnoise.options import RULES
from advnoise.reports import figures, plane_figure
from advnoise.reports.plane import Plane
from advnoise.reports.records import Report
from advnoise.search.result import Result
from advnoise.settings import Setting

SAME_PROBABILITY = 0.05
"""A probability further than this from the result's means the wrong model. Services may jitter."""


@dataclass(frozen=True, eq=False)
class Boundary(Plane):
    def save_figure(self, path: str | os.PathLike[str], *, overwrite: bool = True) -> Path:
        """Write a PNG or PDF for slides: the plane, both curves and the measured sentence."""
        return figures.save(plane_figure.draw(self), as_path(path), overwrite)


def boundary(result: Result, model: Model = None, seed: int = 0, *, member: int = 0) -> Boundary:
    """The model's class on the plane spanned by a result's noise and a random direction.

    `model` is what the attack was given. One that was named from ImageNet's, CLIP or the digit
    models is found again without. Of several, `member` says which one to draw, from 0.
    """
    if not isinstance(result, Result):
        raise InputError(f"boundary needs the result of an attack, not {type(result).__name__}.")
    last = len(result.models) - 1
    number = Setting("member", "", 0, (0, last), (0, last, 1), whole=True).checked(member)
    classifier = load_model(_named_in(result) if model is None else model)
    seed = int(RULES["seed"].checked(seed))
    *_, finest = planes(result.original, result.perturbation, result, classifier, int(number), seed)
    return Boundary(**vars(finest))


def planes(
    photo: Image.Image,
    noise: Perturbation,
    report: Report,
    classifier: Classifier,
    member: int = 0,
    seed: int = 0,
) -> Iterator[Plane]:
    """Yield the plane for one member of the classifier, at finer and finer resolution."""
    other = InputError(f"This result was made with {_names(report)}. Give that as model=.")
    if [each.name for each in classifier.members] != [each.model for each in report.models]:
        raise other
    model, aim = list(aims_by_model(classifier, report.aim).items())[member]
    survey = Survey(photo, noise, report, model, aim, seed)
    found, known = survey.goal.probability(survey.result_logits), report.models[member].probability
    if not (model.random or math.isclose(found, known, abs_tol=SAME_PROBABILITY)):
        raise other
    with making_way():
        yield from survey.planes()


def _names(report: Report) -> str:
    return " and ".join(each.model for each in report.models)


def _named_in(report: Report) -> list[str]:
    names = [each.model for each in report.models]
    if not all(name in digits.NAMES or known_labels(name) for name in names):
        raise InputError(f"Give the model of this result, {_names(report)}, as model=.")
    return names
