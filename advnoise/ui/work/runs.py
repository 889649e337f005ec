"""Attacks on the visitor's photo: one, or a series."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from advnoise.explain import comparisons
from advnoise.models.conversion import photo_and_model
from advnoise.models.loading import Model, load_model
from advnoise.reports.records import Record
from advnoise.search.loop import search
from advnoise.search.result import Step, outcomes
from advnoise.ui.render import pictures
from advnoise.ui.server.request import Request, loaded_photo, open_photo
from advnoise.ui.server.tasks import (
    COMPARED_UNDER,
    PRICED_UNDER,
    STOP_FILE,
    Finished,
    Progress,
    result_path,
)


def ranking(photo: Path, model: Model) -> Iterator[list[int]]:
    """All classes, the most probable first."""
    yield load_model(model).see(open_photo(photo)).argsort(descending=True).tolist()


def attack(request: Request, folder: Path, watched: bool = True) -> Iterator[Progress | Finished]:
    photo, classifier = photo_and_model(loaded_photo(request.photo), request.models)
    stop = folder / STOP_FILE
    for step in search(photo, classifier, request.aim, request.options, stop=stop.exists):
        if not step.last:
            if watched:
                pictures.keep_frame(step, folder)
            record = Record(step.iteration, step.probability, step.l2, step.seconds)
            yield Progress(record, step.result.l2 if step.result else None)
    (result,) = outcomes([step])
    with ThreadPoolExecutor(1) as other_core:
        path = result_path(request, folder)
        saving = other_core.submit(result.save, path) if result.success else None
        if watched:
            pictures.keep(result.preview(), folder)
            pictures.keep_noise(result.perturbation, folder, "last")
        if saving:
            saving.result()
    yield Finished(result.report(), folder)


def comparison(request: Request, folder: Path) -> Iterator[Finished | None]:
    return _series(comparisons.comparison_steps, COMPARED_UNDER, request, folder)


def prices(request: Request, folder: Path) -> Iterator[Finished | None]:
    return _series(comparisons.price_steps, PRICED_UNDER, request, folder)


def _series(
    runs: Callable[..., Iterator[Step]], options: list[str], request: Request, folder: Path
) -> Iterator[Finished | None]:
    """The result of each of `runs`, which all take these of the request's options."""
    shared = {name: getattr(request.options, name) for name in options}
    photo, classifier = photo_and_model(loaded_photo(request.photo), request.models)
    for number, step in enumerate(runs(photo, classifier, request.aim, **shared)):
        if step.last and step.result:
            own = folder / str(number)
            own.mkdir(exist_ok=True)
            pictures.keep(step.result.preview(), own)
            yield Finished(step.result.report(), own)
        else:
            yield None  # lets the worker cancel the job, or switch to another
