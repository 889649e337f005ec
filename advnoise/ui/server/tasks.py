"""The work behind the page, as generators for the worker. They yield figures and paths only."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from advnoise.images import files
from advnoise.images.photo import load_photo
from advnoise.models.loading import Model, load_model
from advnoise.options import RULES, Options
from advnoise.reports.records import Finding, Record, Report
from advnoise.search.loop import search
from advnoise.search.result import Step
from advnoise.studies import check, comparisons
from advnoise.ui.render import pictures
from advnoise.ui.server import zerogpu
from advnoise.ui.server.request import WHY_GONE, Request, photo_gone

STOP_FILE = "stop"
"""Its presence ends a run with the best so far. A file also reaches ZeroGPU's other process."""
RESULT_GONE = f"This result is gone. {WHY_GONE} Press Run to make it again."
COMPARED_UNDER = [name for name in RULES if name not in ("method", "keep_going")]
"""The options that hold for every method of a comparison."""


@dataclass(frozen=True)
class Progress:
    record: Record
    verified_l2: float | None


@dataclass(frozen=True)
class Finished:
    report: Report
    folder: Path
    stopped: bool = False


def warm_up(model: Model) -> Iterator[None]:
    if not zerogpu.ACTIVE:
        load_model(model).fast()  # built on first use
    yield


def _photo(path: Path) -> Image.Image:
    if not path.exists():  # it can expire while its job waits
        raise photo_gone(path.name)
    return load_photo(path)


def gradients(options: Options) -> int:
    """About the most that a run can take."""
    return options.iterations * options.overtime * (3 if options.survive else 1)


def ranking(photo: Path, model: Model) -> Iterator[list[int]]:
    """All classes, the most probable first."""
    yield load_model(model).see(_photo(photo)).argsort(descending=True).tolist()


def result_path(request: Request, folder: Path) -> Path:
    return folder / files.result_name(request.photo, request.options.format)


def attack(request: Request, folder: Path, watched: bool = True) -> Iterator[Progress | Finished]:
    photo, classifier = _photo(request.photo), load_model(request.models)
    for step in search(photo, classifier, request.aim, request.options):
        if step.last or (folder / STOP_FILE).exists():
            break
        if watched:
            pictures.keep_frame(step, folder)
        record = Record(step.iteration, step.probability, step.l2, step.seconds)
        yield Progress(record, step.result.l2 if step.result else None)
    if result := step.result:
        with ThreadPoolExecutor(1) as other_core:
            saving = (
                other_core.submit(result.save, result_path(request, folder))
                if result.success
                else None
            )
            if watched:
                pictures.keep(result.preview(), folder)
            if saving:
                saving.result()
        report = result.report()
        if not step.last:
            report = replace(report, message=f"Stopped with the best so far. {report.message}")
        yield Finished(report, folder, stopped=not step.last)


def comparison(request: Request, folder: Path) -> Iterator[Finished | None]:
    shared = {name: getattr(request.options, name) for name in COMPARED_UNDER}
    photo, classifier = _photo(request.photo), load_model(request.models)
    steps = comparisons.comparison_steps(photo, classifier, request.aim, None, **shared)
    yield from _each_outcome(steps, folder)


def prices(request: Request, folder: Path) -> Iterator[Finished | None]:
    photo, classifier = _photo(request.photo), load_model(request.models)
    yield from _each_outcome(comparisons.price_steps(photo, classifier, request.aim), folder)


def _each_outcome(steps: Iterable[Step], folder: Path) -> Iterator[Finished | None]:
    for number, step in enumerate(steps):
        if step.last and step.result:
            own = folder / str(number)
            own.mkdir(exist_ok=True)
            pictures.keep(step.result.preview(), own)
            yield Finished(step.result.report(), own)
        else:
            yield None  # a moment at which to cancel, or to let another visitor in


def findings(
    request: Request, _: Report, folder: Path, other_models: bool = False
) -> Iterator[Finding]:
    picture, photo = load_photo(result_path(request, folder)), _photo(request.photo)
    yield from check.findings(picture, load_model(request.models), request.aim, photo, other_models)


def heat_maps(request: Request, report: Report, folder: Path) -> Iterator[Path]:
    from advnoise.studies.grad_cam import heat_map  # matplotlib is slow to import

    sources = {
        request.photo: report.before[0].index,
        result_path(request, folder): report.label_index,
    }
    for number, (source, index) in enumerate(sources.items()):
        picture = heat_map(load_model(request.models), load_photo(source), index)
        yield pictures.write(picture, folder / f"heat-{number}.png")


def figure(_: Request, report: Report, folder: Path) -> Iterator[Path]:
    from advnoise.reports.figures import save_figure

    for suffix in ("png", "pdf"):
        yield save_figure(report, pictures.kept(folder), folder / f"advnoise-figure.{suffix}")
