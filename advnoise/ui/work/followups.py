"""Tasks on a finished run: robustness checks, Grad-CAM and the figure."""

__lazy_modules__ = ["advnoise.reports.figures", "advnoise.explain.grad_cam"]

from collections.abc import Iterator
from pathlib import Path

from advnoise.explain import check
from advnoise.explain.grad_cam import heat_map
from advnoise.images.photo import load_photo
from advnoise.models.loading import load_model
from advnoise.reports.figures import save_figure
from advnoise.reports.records import Finding, Report
from advnoise.ui.render import pictures
from advnoise.ui.server.request import Request, open_photo
from advnoise.ui.server.tasks import result_path


def findings(
    request: Request, _: Report, folder: Path, other_models: bool = False
) -> Iterator[Finding]:
    picture, photo = load_photo(result_path(request, folder)), open_photo(request.photo)
    yield from check.findings(picture, load_model(request.models), request.aim, photo, other_models)


def heat_maps(request: Request, report: Report, folder: Path) -> Iterator[Path]:
    model = load_model(request.models).knowing(request.aim)  # a phrase is one more class
    before = open_photo(request.photo), report.before[0].index
    after = load_photo(result_path(request, folder)), report.label_index
    for number, (picture, index) in enumerate([before, after]):
        yield pictures.write(heat_map(model, picture, index), folder / f"heat-{number}.png")


def figure(_: Request, report: Report, folder: Path) -> Iterator[Path]:
    for suffix in ("png", "pdf"):
        yield save_figure(report, pictures.kept(folder), folder / f"advnoise-figure.{suffix}")
