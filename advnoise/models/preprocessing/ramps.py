"""Finding how a function resizes and crops, from what it does to ramps of grey.

A resize leaves a ramp a ramp, so the level of each output tells where in the picture it looks.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image
from torch import Tensor

from advnoise.models.preprocessing.resampling import Axis, Size

RISE = 127
"""A ramp's rise in levels. One picture holds both ramps, so each dithers the other's rounding."""
WELL_COVERED = 0.5
"""A crop of a smaller share of an axis is measured again, with the ramp on that part alone."""
EDGE = 0.06
"""The share of outputs at either end that is left out, since filters bend a ramp there."""
MOST_MISS = 0.7
"""The largest fitting error, in levels. Beyond it the function does more than resize."""

Span = tuple[float, float]


def axes(function: Callable[[Image.Image], Tensor], size: Size) -> tuple[Axis, Axis] | None:
    """`function` gives one channel, in levels. None if it does more than resize, crop and pad."""
    spans: list[Span] = [(0, length) for length in size[::-1]]
    while True:
        rows, columns = _measured(function, size, spans)
        if rows is None or columns is None:
            return None
        seen = [rows.seen, columns.seen]
        if all(d - c > WELL_COVERED * (b - a) for (a, b), (c, d) in zip(spans, seen, strict=True)):
            return rows, columns
        spans = [(low - (high - low) / 4, high + (high - low) / 4) for low, high in seen]


def _measured(
    function: Callable[[Image.Image], Tensor], size: Size, spans: list[Span]
) -> list[Axis | None]:
    down, across = (
        np.interp(np.arange(length) + 0.5, span, (0, RISE)).astype(np.float32)
        for length, span in zip(size[::-1], spans, strict=True)
    )
    both, up, left = (
        function(Image.fromarray(np.add.outer(y + 0.5, x).astype(np.uint8))).double().numpy()
        for y, x in ((down, across), (RISE - down, across), (down, RISE - across))
    )
    # In a difference the other ramp, the mean and any bias of rounding cancel, and padding is 0.
    by_row, by_column = both - up, both - left
    rows, columns = (np.flatnonzero((abs(by_row) + abs(by_column)).max(n) > 0) for n in (1, 0))
    if min(len(rows), len(columns)) < 4:
        return [None, None]
    profiles = by_row[:, columns].mean(1), by_column[rows].mean(0)
    return list(map(_fitted, profiles, (rows, columns), spans, size[::-1]))


def _fitted(differences: np.ndarray, outputs: np.ndarray, span: Span, length: int) -> Axis | None:
    """Fit the resized length and the crop offset to the measured ramp. None if none fits."""
    trim = max(round(EDGE * len(outputs)), 1)
    outputs, pixels_a_level = outputs[trim:-trim], (span[1] - span[0]) / RISE
    places = span[0] + (differences[outputs] + RISE) / 2 * pixels_a_level
    ratio = np.polyfit(outputs, places, 1)[0]
    if not ratio > 0:
        return None
    misses = {}
    for resized in range(max(round(length / ratio) - 4, 1), round(length / ratio) + 5):
        start = round(np.mean(places * resized / length - outputs - 0.5))
        expected = (start + outputs + 0.5) * length / resized
        misses[Axis(length, resized, start, len(differences))] = np.mean((expected - places) ** 2)
    best = min(misses, key=misses.__getitem__)
    bent = np.sqrt(misses[best]) > MOST_MISS * pixels_a_level + max(ratio, 1) / 2
    return None if bent else best
