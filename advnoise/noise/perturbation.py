"""Noise in whole levels, and the real picture that it makes."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

Box = tuple[int, int, int, int]
BAND_PIXELS = 2**17
"""Large photos are worked through in bands of about this size, which fit the cache."""


@dataclass(frozen=True)
class Perturbation:
    """Whole levels (rows × columns × 3, or 1 for grey) to add to cells, from `corner` on."""

    levels: np.ndarray
    corner: tuple[int, int]
    cell: int

    def box(self, size: tuple[int, int]) -> Box:
        """The pixels that it covers in a picture of this size, whose edge may cut cells off."""
        left, top = (cells * self.cell for cells in self.corner)
        height, width = (cells * self.cell for cells in self.levels.shape[:2])
        return left, top, min(left + width, size[0]), min(top + height, size[1])

    def add_to(self, photo: Image.Image) -> Image.Image:
        """A copy of the photo with the noise added, and clipped to 0–255."""
        picture, every = photo.copy(), np.ascontiguousarray(self.levels)
        left, top, right, bottom = self.box(photo.size)
        band = max(BAND_PIXELS // ((right - left) * self.cell), 1)
        for row in range(0, len(self.levels), band):
            y = top + row * self.cell
            if y >= bottom:
                break
            levels = every[row : row + band].repeat(self.cell, 1)[:, None, : right - left]
            strip = photo.crop((left, y, right, y + len(levels) * self.cell))
            pixels = np.asarray(strip).reshape(len(levels), self.cell, -1, 3)
            up, down = levels.clip(0).astype(np.uint8), (-levels).clip(0).astype(np.uint8)
            if levels.shape[3] == 1:  # no further than every channel can go, so that it stays grey
                up = np.minimum(up, 255 - pixels.max(3, keepdims=True))
                down = np.minimum(down, pixels.min(3, keepdims=True))
            moved = np.minimum(np.maximum(pixels, down), 255 - up) + (up - down)
            picture.paste(Image.fromarray(moved.reshape(strip.height, -1, 3)), (left, y))
        return picture

    def sampled(self, size: tuple[int, int], reduced: tuple[int, int]) -> np.ndarray:
        """The levels at each pixel of a reduced view of a picture of this size."""
        columns, rows = (
            ((np.arange(few) + 0.5) * many / few // self.cell).astype(int) - first + 1
            for many, few, first in zip(size, reduced, self.corner, strict=True)
        )
        framed = np.pad(self.levels, ((1, 1), (1, 1), (0, 0)))
        levels = framed.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
        return np.broadcast_to(levels, (*levels.shape[:2], 3))


def distance(photo: Image.Image, picture: Image.Image, box: Box) -> tuple[float, int]:
    """Within a box: the Euclidean distance on the 0–1 scale, and the largest change in levels."""
    left, top, right, bottom = box
    band = max(BAND_PIXELS // (right - left), 1)
    squares = largest = 0
    for y in range(top, bottom, band):
        strip = left, y, right, min(y + band, bottom)
        before, after = np.asarray(photo.crop(strip)), np.asarray(picture.crop(strip))
        change = np.maximum(before, after) - np.minimum(before, after)
        squares += int(np.square(change, dtype=np.uint16).sum(dtype=np.uint64))
        largest = max(largest, int(change.max()))
    return math.sqrt(squares) / 255, largest
