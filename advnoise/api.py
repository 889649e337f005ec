"""The library's front door."""

from collections import deque
from collections.abc import Generator

from advnoise.images.photo import Photo, load_photo
from advnoise.methods import DEFAULT_METHOD
from advnoise.methods.settings import Setting
from advnoise.models.catalogue import DEFAULT_MODEL
from advnoise.models.labels import Prediction, Target
from advnoise.models.loading import Model, load_model
from advnoise.options import make_options
from advnoise.search.loop import search
from advnoise.search.result import Result, Step

_TOP = Setting("top", "How many classes to list.", 5, (1, 100_000), (1, 10, 1), whole=True)


def stream(
    photo: Photo,
    target: Target = None,
    method: str = DEFAULT_METHOD,
    model: Model = DEFAULT_MODEL,
    threshold: float | None = None,
    iterations: int | None = None,
    step_size: float | None = None,
    keep_going: bool = False,
    survive: bool = False,
    format: str = "png",
    seed: int = 0,
    **method_settings: float | None,
) -> Generator[Step, None, None]:
    """`attack`, one iteration at a time. Bad input is refused at once; close it to cancel."""
    picture = load_photo(photo)
    classifier = load_model(model)
    index = classifier.labels.resolve(target)
    settings = {"iterations": iterations, "step_size": step_size, **method_settings}
    options = make_options(
        index is not None, method, threshold, keep_going, survive, format, seed, **settings
    )
    return search(picture, classifier, index, options)


def attack(
    photo: Photo,
    target: Target = None,
    method: str = DEFAULT_METHOD,
    model: Model = DEFAULT_MODEL,
    threshold: float | None = None,
    iterations: int | None = None,
    step_size: float | None = None,
    keep_going: bool = False,
    survive: bool = False,
    format: str = "png",
    seed: int = 0,
    **method_settings: float | None,
) -> Result:
    """Find noise that makes `model` take `photo` for `target`, or with None for any other class.

    A setting left at None takes the method's default. A goal that is not reached is no error:
    see `Result.success` and `Result.message`. Input that cannot be used raises `InputError`.
    """
    steps = stream(
        photo,
        target,
        method,
        model,
        threshold,
        iterations,
        step_size,
        keep_going,
        survive,
        format,
        seed,
        **method_settings,
    )
    result = deque(steps, maxlen=1)[0].result
    assert result is not None
    return result


def classify(photo: Photo, model: Model = DEFAULT_MODEL, top: int = 5) -> list[Prediction]:
    """The model's most probable classes, the first one first."""
    picture, classifier = load_photo(photo), load_model(model)
    return list(classifier.top(classifier.see(picture), int(_TOP.checked(top))))
