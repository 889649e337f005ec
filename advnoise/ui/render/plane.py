"""The plane through a photo and its result, beside the probability along its two directions."""

from html import escape

from advnoise.models.catalogue import MENU
from advnoise.reports import plane as planes
from advnoise.reports.plane import ALONG, Plane, height, height_ticks
from advnoise.ui.render import charts, markup

HEIGHT = 330


def both(plane: Plane, named: bool) -> str:
    """The map and the curves. With `named` they name the model, for a run on several."""
    model = f"{MENU.get(plane.model, plane.model)}: " * named
    sentence = markup.notice(model + plane.message, "measured") if plane.message else ""
    return sentence + markup.side_by_side(_map(plane, model), _curves(plane))


def _map(plane: Plane, model: str) -> str:
    frame = charts.Frame(ALONG, plane.heights, HEIGHT, left=52)
    left, top = frame.place(ALONG[0], plane.heights[1])
    right, bottom = frame.place(ALONG[1], plane.heights[0])
    box = f'x="{left}" y="{top}" width="{right - left}" height="{bottom - top}"'
    across = [(along, str(along)) for along in range(ALONG[0], ALONG[1] + 1)]
    path = [frame.place(along, height(aside)) for along, aside in plane.path]
    marks = ""
    for along, name in enumerate(("Photo", "Result")):
        x, y = frame.place(along, 0)
        marks += f'<circle class="mark" cx="{x}" cy="{y}" r="5"/>{charts.text(x, y + 20, name)}'
    if plane.crossing:
        x, y = frame.place(0, height(plane.crossing.ratio))
        words = charts.text(x + 10, y + 4, f"{planes.times(plane.crossing.ratio)} times", "start")
        marks += f'<path class="mark" d="M{x - 6} {y}l6 -6l6 6l-6 6z"/>{words}'
    upright = charts.text(-(top + bottom) / 2, 12, planes.ASIDE_TITLE)
    content = (
        frame.axes(planes.ALONG_TITLE, across, height_ticks(*plane.heights))
        + f'<g transform="rotate(-90)">{upright}</g>'
        f'<image {box} preserveAspectRatio="none" href="{markup.inline(plane.picture())}"/>'
        # The nested SVG clips a path that leaves the plane's range.
        f'<svg {box} viewBox="{left} {top} {right - left} {bottom - top}" class="path">'
        f"{charts.polyline(path)}{charts.dots(path, 1.5)}{marks}</svg>"
    )
    keys = "".join(
        f'<span class="key" style="--ink:{colour}">{escape(label)}</span> '
        for label, colour in plane.legend
    )
    note = markup.paragraph(
        f"From {len(plane.samples)} real pictures. The search (black) left this plane: its height "
        "is its distance from the noise's line."
    )
    return frame.figure(f"{model}The class at each place", content, f"<p>{keys}</p>{note}")


def _curves(plane: Plane) -> str:
    curves = [
        charts.Curve([(height(length), chance) for length, chance in points], style=style)
        for points, style in ((plane.along_noise, "c0"), (plane.along_random, "c1"))
    ]
    keys = {"c0": "the attack's noise", "c1": "random noise"}
    if plane.crossing:
        at = height(plane.crossing.ratio)
        curves.insert(0, charts.Curve([(at, 0), (at, 1)], style="rule"))
        keys["rule"] = "random noise changes the label"
    most = height(max(plane.reach, ALONG[1]))
    return charts.lines(
        plane.probability_title,
        planes.LENGTH_TITLE,
        curves,
        height_ticks(0, most),
        charts.PROBABILITY_TICKS,
        charts.Frame((0, most), (0, 1), HEIGHT),
        charts.legend(keys),
    )
