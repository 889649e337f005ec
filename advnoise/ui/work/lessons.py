"""Tasks for the "Why it works" and "A defence" tabs."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from advnoise.explain import defence
from advnoise.explain.boundary.run import Boundary, planes
from advnoise.models.loading import load_model
from advnoise.models.sources import digits
from advnoise.reports.defence import Attempt
from advnoise.reports.plane import Plane
from advnoise.reports.records import Report
from advnoise.ui.render import pictures
from advnoise.ui.server.request import Request, open_photo


def boundaries(request: Request, report: Report, folder: Path) -> Iterator[Plane | Path]:
    """Each model's planes, coarse to fine, and then the figure of its last."""
    photo, classifier = open_photo(request.photo), load_model(request.models)
    noise = pictures.kept_noise(folder, "last")
    for member in range(len(report.models)):
        for plane in planes(photo, noise, report, classifier, member):
            yield plane
        name = "advnoise-boundary" + f"-{member + 1}" * (len(report.models) > 1)
        for suffix in ("png", "pdf"):
            yield Boundary(**vars(plane)).save_figure(folder / f"{name}.{suffix}")


def attempts(digit: Image.Image, label: int | None, budget: float) -> Iterator[Attempt]:
    truth = defence.reading(digit) if label is None else label
    for model in digits.NAMES:
        yield defence.attempt(model, digit, truth, budget)


def fooling_budgets(digit: Image.Image, label: int | None) -> Iterator[tuple[str, float]]:
    truth = defence.reading(digit) if label is None else label
    for model in digits.NAMES:
        for budget in defence.fooling_budgets(model, digit, truth):
            yield model, budget
