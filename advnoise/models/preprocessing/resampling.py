"""A resize and crop along one axis, which is linear."""

import functools
import math
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

PILLOW_FILTERS = ("nearest", "box", "bilinear", "hamming", "bicubic", "lanczos")
ALIASING_FILTERS = {"linear": "bilinear", "cubic": "bicubic", "floor": "nearest"}
"""As OpenCV resizes, and torch without `antialias`, with torch's name for each."""

Size = tuple[int, int]


@dataclass(frozen=True)
class Axis:
    """Along one axis, `length` pixels are resized to `resized`, and `size` from `start` kept."""

    length: int
    resized: int
    start: int
    size: int

    @classmethod
    def centred(cls, length: int, resized: int, size: int) -> "Axis":
        """As torchvision crops. A crop that is the longer pads, and starts below zero."""
        start = round((resized - size) / 2) if resized >= size else -((size - resized) // 2)
        return cls(length, resized, start, size)

    @property
    def seen(self) -> tuple[float, float]:
        """The stretch of the photo that the crop covers, in its own pixels."""
        ratio = self.length / self.resized
        return max(self.start * ratio, 0), min((self.start + self.size) * ratio, self.length)


@dataclass(frozen=True)
class Taps:
    """Output `outputs[n]` gets `weights[n]` times the photo's pixel `pixels[n]`."""

    size: int
    outputs: np.ndarray
    pixels: np.ndarray
    weights: np.ndarray

    def cells(self, cell: int) -> range:
        """The runs of `cell` pixels that are used."""
        return range(int(self.pixels.min()) // cell, int(self.pixels.max()) // cell + 1)

    def matrix(self, cells: range, cell: int, by_pixel: bool = False) -> Tensor:
        """Sparse, with a column for each of those cells or else for each of their pixels."""
        width = 1 if by_pixel else cell
        places = np.stack([self.outputs, (self.pixels - cells.start * cell) // width])
        shape = self.size, len(cells) * cell // width
        return torch.sparse_coo_tensor(
            torch.tensor(places), torch.tensor(self.weights), shape, check_invariants=True
        ).coalesce()


@functools.lru_cache(16)
def taps(axis: Axis, filter: str) -> Taps:
    """The library's exact resize weights, measured by resizing combs of impulses.

    The impulses are so far apart that each output pixel sees only one from each comb.
    """
    ratio = axis.length / axis.resized
    reach = math.ceil(3 * max(ratio, 1)) + 1  # of the widest filter, Lanczos
    period = 2 * reach + 1
    kept = np.arange(max(axis.start, 0), min(axis.start + axis.size, axis.resized))
    start, end = axis.seen
    low, high = max(int(start) - reach, 0), min(int(end) + reach + 1, axis.length)
    if filter in ALIASING_FILTERS:
        combs = torch.from_numpy(_combs(0, axis.length, period))[:, None, None]
        resized = interpolate(combs, (1, axis.resized), mode=ALIASING_FILTERS[filter])
        responses = resized[:, 0, 0].numpy()[:, kept]
    else:
        picture = Image.fromarray(_combs(low, high, period))
        box = start - low, 0, end - low, period
        resample = Image.Resampling[filter.upper()]
        responses = np.asarray(picture.resize((len(kept), period), resample, box))
    pixels = ((kept + 0.5) * ratio).astype(int) + np.arange(-reach, reach + 1)[:, None]
    weights = np.take_along_axis(responses, pixels % period, 0)
    used = np.abs(weights) > 1e-6
    outputs = np.broadcast_to(kept - axis.start, used.shape)
    return Taps(axis.size, outputs[used], pixels[used], weights[used])


def _combs(low: int, high: int, period: int) -> np.ndarray:
    return (np.arange(low, high) % period == np.arange(period)[:, None]).astype(np.float32)
