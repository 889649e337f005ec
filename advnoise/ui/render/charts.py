"""Plots as inline SVG.

A live plot shares two cores with the run that it shows. This costs the server and the browser
next to nothing, and takes its colours from the page's theme.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 480, 176
LEFT, RIGHT, TOP, BOTTOM = 42, 30, 10, 34

Ticks = Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Curve:
    points: Sequence[tuple[float, float]]
    label: str = ""
    style: str = "now"
    """CSS classes: now, past, rule, dots, values, or a colour from c0 to c6."""


def ticks_to(most: float, whole: bool = False) -> Ticks:
    """About four round steps from 0 to at least `most`."""
    rough = max(most / 4, 1 if whole else 0.01)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [(n * step, f"{n * step:g}") for n in range(max(math.ceil(most / step), 1) + 1)]


PROBABILITY_TICKS: Ticks = [(n / 4, f"{25 * n}%") for n in range(5)]


def lines(title: str, x_title: str, curves: Sequence[Curve], across: Ticks, up: Ticks) -> str:
    def x(value: float) -> float:
        share = (value - across[0][0]) / (across[-1][0] - across[0][0])
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    def y(value: float) -> float:
        return round(HEIGHT - BOTTOM - value / up[-1][0] * (HEIGHT - TOP - BOTTOM), 1)

    parts = [_text(WIDTH / 2, HEIGHT - 3, x_title, "middle")]
    for value, text in up:
        parts.append(f'<path class="grid" d="M{LEFT} {y(value)}H{WIDTH - RIGHT}"/>')
        parts.append(_text(LEFT - 6, y(value) + 4, text, "end"))
    parts += [_text(x(value), HEIGHT - BOTTOM + 15, text, "middle") for value, text in across]
    taken: list[tuple[float, float]] = []
    for curve in curves:
        points = [(x(a), y(b)) for a, b in curve.points]
        if not points:
            continue
        path = " ".join(f"{a},{b}" for a, b in points)
        dots = points if "dots" in curve.style else [] if "rule" in curve.style else points[-1:]
        parts.append(f'<g class="{curve.style}"><polyline points="{path}"/>')
        parts += [f'<circle cx="{a}" cy="{b}" r="3"/>' for a, b in dots]
        if "values" in curve.style:
            for (a, b), (_, value) in zip(points, curve.points, strict=True):
                parts.append(_text(max(a, LEFT + 12), b - 8, f"{value:.2f}", "middle"))
        if curve.label:
            a, b = points[-1]
            if "rule" in curve.style:  # under its right end, where curves seldom pass
                a, b = a - 60, b + 20 if b < HEIGHT / 2 else b
            b -= 4
            while any(abs(a - c) < 22 and abs(b - d) < 11 for c, d in taken):
                b += 11
            taken.append((a, b))
            parts.append(_text(a + 5, max(b, 10), curve.label, "start"))
        parts.append("</g>")
    return (
        f'<figure class="chart"><figcaption>{escape(title)}</figcaption>'
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(title)}">'
        f"{''.join(parts)}</svg></figure>"
    )


def bars(title: str, rows: Sequence[tuple[str, float, str, str]], most: float = 0) -> str:
    """Each row is a label, a value, its text and a style."""
    most = most or max((value for _, value, _, _ in rows), default=0) or 1
    cells = "".join(
        f'<span>{escape(label)}</span><span class="track {style}">'
        f'<i style="width:{100 * value / most:.1f}%"></i></span><span>{escape(text)}</span>'
        for label, value, text, style in rows
    )
    caption = f"<figcaption>{escape(title)}</figcaption>"
    return f'<figure class="chart">{caption}<div class="bars">{cells}</div></figure>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
