"""Several runs on one photo: every method, or every threshold."""

from collections.abc import Iterable, Iterator

from advnoise.api import stream
from advnoise.images.photo import Photo, load_photo
from advnoise.methods import METHODS, find_method, minimal
from advnoise.models.catalogue import DEFAULT_MODEL
from advnoise.models.labels import Target
from advnoise.models.loading import Model, load_model
from advnoise.options import make_options
from advnoise.search.loop import search
from advnoise.search.result import Result, Step

THRESHOLDS = (0.5, 0.75, 0.9, 0.97, 0.99, 0.999)
WARM_ITERATIONS = 10


def compare(
    photo: Photo,
    target: Target = None,
    model: Model = DEFAULT_MODEL,
    threshold: float | None = None,
    methods: Iterable[str] = METHODS,
) -> Iterator[Result]:
    """Each method's result at its defaults, as it finishes."""
    return outcomes(comparison_steps(photo, target, model, threshold, methods))


def price_of_confidence(
    photo: Photo, target: Target = None, model: Model = DEFAULT_MODEL
) -> list[Result]:
    """The least noise found for each threshold from 0.5 to 0.999."""
    return list(outcomes(price_steps(photo, target, model)))[::-1]


def outcomes(steps: Iterable[Step]) -> Iterator[Result]:
    return (step.result for step in steps if step.last and step.result)


def comparison_steps(
    photo: Photo, target: Target, model: Model, threshold: float | None, methods: Iterable[str]
) -> Iterator[Step]:
    picture, names = load_photo(photo), [find_method(name).name for name in methods]
    classifier = load_model(model)
    for name in names:
        yield from stream(picture, target, name, classifier, threshold)


def price_steps(photo: Photo, target: Target, model: Model) -> Iterator[Step]:
    """From the top down: each run starts at noise that already meets its goal, and shrinks it."""
    picture, classifier = load_photo(photo), load_model(model)
    index = classifier.labels.resolve(target)
    start = None
    for threshold in reversed(THRESHOLDS):
        iterations = WARM_ITERATIONS if start else None
        options = make_options(
            index is not None, minimal.METHOD.name, threshold, iterations=iterations
        )
        for step in search(picture, classifier, index, options, start):
            yield step
        start = step.noise
