"""The plane through a photo and its result, for slides."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from advnoise.reports import plane as planes
from advnoise.reports.figures import BLUE, GREY, ORANGE
from advnoise.reports.fonts import as_written
from advnoise.reports.plane import ALONG, Plane, height, height_ticks


def draw(plane: Plane) -> Figure:
    figure = Figure((12.8, 7.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    _map(left, plane)
    _curves(right, plane)
    figure.suptitle(f"{textwrap.fill(plane.message, 120)}\n{plane.model}")
    return as_written(figure)


def _map(axes: Axes, plane: Plane) -> None:
    axes.imshow(plane.picture(), extent=(*ALONG, *plane.heights), aspect="auto")
    alongs, asides = zip(*plane.path, strict=True)
    (path,) = axes.plot(alongs, list(map(height, asides)), ".-", color="black", linewidth=0.8)
    path.set_label("the search, by its distance from the noise's line")
    for along, name in enumerate(("Photo", "Result")):
        axes.plot(along, 0, "o", color="white", markeredgecolor="black", markersize=9)
        axes.annotate(name, (along, 0), (0, -18), textcoords="offset points", ha="center")
    if plane.crossing:
        at, name = (0, height(plane.crossing.ratio)), f"{planes.times(plane.crossing.ratio)} times"
        axes.plot(*at, "D", color="white", markeredgecolor="black")
        axes.annotate(name, at, (9, 4), textcoords="offset points")
    axes.set_yticks(*zip(*height_ticks(*plane.heights), strict=True))
    axes.set(xlim=ALONG, ylim=plane.heights, xlabel=planes.ALONG_TITLE, ylabel=planes.ASIDE_TITLE)
    axes.set_title("The model's class")
    keys = [Patch(color=colour, label=label[:28]) for label, colour in plane.legend]
    axes.legend(handles=[*keys, path], loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2)


def _curves(axes: Axes, plane: Plane) -> None:
    for points, name, colour in (
        (plane.along_noise, "the attack's noise", ORANGE),
        (plane.along_random, "random noise", BLUE),
    ):
        lengths, chances = zip(*points, strict=True)
        axes.plot(list(map(height, lengths)), chances, ".-", color=colour, label=name)
    if plane.crossing:
        name = "random noise changes the label"
        axes.axvline(height(plane.crossing.ratio), color=GREY, linestyle="--", label=name)
    axes.set_xticks(*zip(*height_ticks(0, height(max(plane.reach, ALONG[1]))), strict=True))
    axes.set(title=plane.probability_title, xlabel=planes.LENGTH_TITLE, ylim=(-0.03, 1.03))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1))
