"""Plots as inline SVG.

A live plot shares two cores with the run that it shows. This costs the server and the browser
next to nothing, and takes its colours from the page's theme.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 480, 176
LEFT, RIGHT, TOP, BOTTOM = 42, 30, 10, 34
LINE = 11

Point = tuple[float, float]
Ticks = Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Curve:
    points: Sequence[Point]
    label: str = ""
    style: str = "now"
    """CSS classes: now, past, rule, dots, values, or a colour from c0 to c6."""


def ticks_to(most: float, whole: bool = False, count: int = 4) -> Ticks:
    """About `count` round steps from 0 to at least `most`."""
    rough = max(most / count, 1 if whole else 0.01)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [(n * step, f"{n * step:g}") for n in range(max(math.ceil(most / step), 1) + 1)]


PROBABILITY_TICKS: Ticks = [(n / 4, f"{25 * n}%") for n in range(5)]


@dataclass(frozen=True)
class Frame:
    """The ranges of a plot's axes, and where they lie in its picture."""

    across: Point
    up: Point
    height: int = HEIGHT
    left: int = LEFT

    def place(self, a: float, b: float) -> Point:
        x = (a - self.across[0]) / (self.across[1] - self.across[0]) * (WIDTH - self.left - RIGHT)
        y = (b - self.up[0]) / (self.up[1] - self.up[0]) * (self.height - TOP - BOTTOM)
        return round(self.left + x, 1), round(self.height - BOTTOM - y, 1)

    def axes(self, x_title: str, across: Ticks, up: Ticks) -> str:
        parts = [text(WIDTH / 2, self.height - 3, x_title)]
        for value, label in up:
            _, y = self.place(0, value)
            parts.append(f'<path class="grid" d="M{self.left} {y}H{WIDTH - RIGHT}"/>')
            parts.append(text(self.left - 6, y + 4, label, "end"))
        foot = self.height - BOTTOM + 15
        parts += [text(self.place(value, 0)[0], foot, label) for value, label in across]
        return "".join(parts)

    def figure(self, title: str, content: str, below: str = "") -> str:
        return (
            f'<figure class="chart"><figcaption>{escape(title)}</figcaption>'
            f'<svg viewBox="0 0 {WIDTH} {self.height}" role="img" aria-label="{escape(title)}">'
            f"{content}</svg>{below}</figure>"
        )


def lines(
    title: str,
    x_title: str,
    curves: Sequence[Curve],
    across: Ticks,
    up: Ticks,
    frame: Frame | None = None,
    below: str = "",
) -> str:
    """Without a `frame`, the axes end at their last ticks. `below` is HTML, such as a legend."""
    frame = frame or Frame((across[0][0], across[-1][0]), (0, up[-1][0]))
    parts = [frame.axes(x_title, across, up)]
    curves = [curve for curve in curves if curve.points]
    labels = _label_places(curves, frame)
    for number, curve in enumerate(curves):
        points = [frame.place(*point) for point in curve.points]
        marked = points if "dots" in curve.style else [] if "rule" in curve.style else points[-1:]
        parts.append(f'<g class="{curve.style}">{polyline(points)}{dots(marked)}')
        if "values" in curve.style:
            for (a, b), (_, value) in zip(points, curve.points, strict=True):
                parts.append(text(max(a, LEFT + 12), b - 8, f"{value:.2f}"))
        if curve.label:
            parts.append(text(*labels[number], curve.label, "start"))
        parts.append("</g>")
    return frame.figure(title, "".join(parts), below)


def _label_places(curves: Sequence[Curve], frame: Frame) -> dict[int, Point]:
    """Place labels beside the curves' ends, and stack those that would overlap."""
    places: dict[int, Point] = {}
    for number, curve in sorted(enumerate(curves), key=lambda each: -each[1].points[-1][1]):
        a, b = frame.place(*curve.points[-1])
        if "rule" in curve.style:  # under its right end, where curves seldom pass
            a, b = a - 60, b + 16 if b < HEIGHT / 2 else b - 8
        above = [d + LINE for c, d in places.values() if abs(a + 5 - c) < 22]
        if curve.label:
            places[number] = a + 5, max(b + 4, 10, *above)
    return places


def legend(labels: Mapping[str, str]) -> str:
    """A legend. `labels` maps each CSS class to its text."""
    keys = (f'<span class="key {style}">{escape(label)}</span>' for style, label in labels.items())
    return f"<p>{' '.join(keys)}</p>"


def bars(title: str, rows: Sequence[tuple[str, float, str, str]], most: float = 0) -> str:
    """Each row is a label, a value, its text and a style."""
    most = most or max((value for _, value, _, _ in rows), default=0) or 1
    cells = "".join(
        f'<span>{escape(label)}</span><span class="track {style}">'
        f'<i style="width:{100 * value / most:.1f}%"></i></span><span>{escape(words)}</span>'
        for label, value, words, style in rows
    )
    caption = f"<figcaption>{escape(title)}</figcaption>"
    return f'<figure class="chart">{caption}<div class="bars">{cells}</div></figure>'


def polyline(points: Sequence[Point]) -> str:
    return f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}"/>'


def dots(points: Sequence[Point], radius: float = 3) -> str:
    return "".join(f'<circle cx="{x}" cy="{y}" r="{radius}"/>' for x, y in points)


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'
