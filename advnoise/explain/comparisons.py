"""Several runs on one photo: every method, or every threshold."""

from collections.abc import Iterable, Iterator
from typing import Any

from PIL import Image

from advnoise.errors import InputError
from advnoise.images.photo import Photo
from advnoise.labels import Aim, Target
from advnoise.methods import able_methods
from advnoise.models.catalogue import DEFAULT_MODEL
from advnoise.models.classifier import Classifier
from advnoise.models.conversion import photo_and_model
from advnoise.models.loading import Model
from advnoise.options import Options
from advnoise.reports.records import THRESHOLDS
from advnoise.reports.sentences import LEAST_NOISE, without_gradients
from advnoise.search.loop import search
from advnoise.search.result import Result, Step, outcomes

WARM_ITERATIONS = 8


def compare(
    photo: Photo,
    target: Target = None,
    model: Model = DEFAULT_MODEL,
    threshold: float | None = None,
    methods: Iterable[str] | None = None,
    *,
    true_label: Target = None,
    **options: Any,
) -> Iterator[Result]:
    """Each method's result at its own defaults, as it finishes. `options` are `attack`'s."""
    picture, classifier = photo_and_model(photo, model)
    aim = classifier.labels.aim(target, true_label)
    return outcomes(
        comparison_steps(picture, classifier, aim, methods, threshold=threshold, **options)
    )


def price_of_confidence(
    photo: Photo, target: Target = None, model: Model = DEFAULT_MODEL, *, true_label: Target = None
) -> list[Result]:
    """The least noise found for each threshold from 0.5 to 0.999."""
    picture, classifier = photo_and_model(photo, model)
    aim = classifier.labels.aim(target, true_label)
    return list(outcomes(price_steps(picture, classifier, aim)))[::-1]


def comparison_steps(
    photo: Image.Image,
    classifier: Classifier,
    aim: Aim,
    methods: Iterable[str] | None = None,
    **asked: Any,
) -> Iterator[Step]:
    """The steps of one run per method. By default, all methods that support the options."""
    if methods is None:
        gradients = all(member.differentiable for member in classifier.members)
        methods = able_methods(bool(asked.get("survive") or asked.get("hide")), gradients)
    runs = [Options.checked(aim.target is not None, method=name, **asked) for name in methods]
    for options in runs:
        yield from search(photo, classifier, aim, options)


def price_steps(
    photo: Image.Image, classifier: Classifier, aim: Aim, **asked: Any
) -> Iterator[Step]:
    """The steps of one run per threshold, highest first. Each starts from the last one's noise."""
    if not all(member.differentiable for member in classifier.members):
        raise InputError(without_gradients(LEAST_NOISE))
    start = None
    for threshold in reversed(THRESHOLDS):
        iterations = WARM_ITERATIONS if start else None
        options = Options.checked(
            aim.target is not None, threshold=threshold, iterations=iterations, **asked
        )
        for step in search(photo, classifier, aim, options, start):
            yield step
        if step.result and step.result.success and step.result.l2:
            start = step.noise
