"""One figure of a run, for slides."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from advnoise.images import files
from advnoise.images.preview import Preview
from advnoise.labels import Prediction
from advnoise.reports import sentences
from advnoise.reports.fonts import as_written
from advnoise.reports.records import Report

BLUE, ORANGE, GREY = "#2563eb", "#ea580c", "#9ca3af"
DPI = 150


def save_figure(report: Report, preview: Preview, path: Path, overwrite: bool = True) -> Path:
    return save(draw(report, preview), path, overwrite)


def save(figure: Figure, path: Path, overwrite: bool = True) -> Path:
    files.check_figure_suffix(path)
    with files.whole_file(path, overwrite) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=DPI)
    return path


def draw(report: Report, preview: Preview) -> Figure:
    figure = Figure((12.8, 7.2), layout="constrained")
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[3, 2]).flat
    factor = preview.fitting_factor()
    outcome = "Result" if report.success else "Closest attempt"
    pictures = {
        f"Original: {_named(report.before[0])}": preview.before,
        f"+ noise, magnified ×{factor}": preview.magnified(factor),
        f"= {outcome}: {_named(report.after[0])}": preview.after,
    }
    for axes, (title, picture) in zip(top.subplots(1, 3), pictures.items(), strict=True):
        axes.imshow(picture)
        axes.set_title(title)
        axes.set_axis_off()

    before, chance, distance, after = bottom.subplots(1, 4, width_ratios=[2, 3, 3, 2])
    _classes(before, "Before", report.before, GREY)
    _classes(after, "After", report.after, BLUE)
    iterations = [record.iteration for record in report.history]
    chance.plot(iterations, [record.probability for record in report.history], ".-", color=BLUE)
    chance.axhline(report.options.threshold, color=GREY, linestyle="--")
    chance.set(title=sentences.probability_title(report.target), ylim=(-0.03, 1.03))
    distance.plot(iterations, [record.l2 for record in report.history], ".-", color=ORANGE)
    distance.set(title="L2 distance", ylim=(0, None))
    for axes in (chance, distance):
        axes.set_xlabel("Iteration")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)

    figure.suptitle(
        f"{textwrap.fill(report.message, 120)}\n{report.options.method} on {report.model}"
    )
    return as_written(figure)


def _named(prediction: Prediction) -> str:
    return f"{prediction.label[:28]}, {sentences.percent(prediction.probability)}"


def _classes(axes: Axes, title: str, predictions: Sequence[Prediction], colour: str) -> None:
    for row, prediction in enumerate(predictions):
        axes.barh(-row, prediction.probability, color=colour, alpha=0.35)
        axes.text(0.02, -row, _named(prediction), verticalalignment="center")
    axes.set(title=title, xlim=(0, 1))
    axes.set_axis_off()
