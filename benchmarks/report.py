"""Markdown tables and the statistics in them."""

from collections.abc import Iterable, Sequence


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = [map(_cell, line) for line in lines]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)


def _cell(value: object) -> str:
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)


def share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"
