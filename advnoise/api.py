"""The library's front door."""

import inspect
from collections.abc import Callable, Generator
from typing import Any

from advnoise.images.photo import Photo, load_photo
from advnoise.labels import Prediction, Target
from advnoise.methods import DEFAULT_METHOD
from advnoise.models.catalogue import DEFAULT_MODEL
from advnoise.models.conversion import photo_and_model
from advnoise.models.loading import Model, load_model
from advnoise.options import Options
from advnoise.search.loop import Stop, search
from advnoise.search.result import Result, Step, outcomes
from advnoise.settings import Setting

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
    survive: bool | str = False,
    format: str = "png",
    seed: int = 0,
    *,
    true_label: Target = None,
    norm: str | None = None,
    hide: bool | None = None,
    stop: Stop = None,
    **method_settings: float | None,
) -> Generator[Step, None, None]:
    """`attack`, one iteration at a time. Bad input is refused at once; close it to cancel."""
    picture, classifier = photo_and_model(photo, model)
    aim = classifier.labels.aim(target, true_label)
    options = Options.checked(
        targeted=aim.target is not None,
        method=method,
        threshold=threshold,
        iterations=iterations,
        step_size=step_size,
        keep_going=keep_going,
        survive=survive,
        norm=norm,
        hide=hide,
        format=format,
        seed=seed,
        **method_settings,
    )
    return search(picture, classifier, aim, options, stop=stop)


def _with_parameters_of[**P](
    source: Callable[P, object],
) -> Callable[[Callable[..., Result]], Callable[P, Result]]:
    """Lets editors and `help` show the parameters that a function hands on to `source`."""

    def decorate(function: Callable[..., Result]) -> Callable[P, Result]:
        signature = inspect.signature(source).replace(return_annotation=Result)
        vars(function)["__signature__"] = signature
        return function

    return decorate


@_with_parameters_of(stream)
def attack(*arguments: Any, **named: Any) -> Result:
    """Find noise that makes `model` take `photo` for `target`, or with None for any other class.

    A setting left at None takes the method's default. A goal that is not reached is no error:
    see `Result.success` and `Result.message`. Input that cannot be used raises `InputError`.
    """
    return next(outcomes(stream(*arguments, **named)))


def classify(photo: Photo, model: Model = DEFAULT_MODEL, top: int = 5) -> list[Prediction]:
    """The model's most probable classes, the first one first."""
    picture, classifier = load_photo(photo), load_model(model)
    count = int(_TOP.checked(top))
    classifier.check_answer(logits := classifier.see(picture))
    return list(classifier.top(logits, count))
