"""How a model looks at a picture: resize, centre crop, normalise."""

import functools
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import timm.data
import torch
from PIL import Image
from torch import Tensor


@dataclass(frozen=True)
class Axis:
    """Along one axis, `length` pixels are resized to `resized`, and `size` from `start` kept."""

    length: int
    resized: int
    start: int
    size: int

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


@dataclass(frozen=True)
class Preprocessing:
    """The fields are those of a timm data config."""

    input_size: tuple[int, int, int]
    interpolation: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    crop_pct: float
    crop_mode: str = "center"

    def __call__(self, picture: Image.Image) -> Tensor:
        """The model's input, by timm's own evaluation transform."""
        return self._transform(picture)

    @functools.cached_property
    def _transform(self) -> Callable[[Image.Image], Tensor]:
        return timm.data.create_transform(**asdict(self))

    def axes(self, size: tuple[int, int]) -> tuple[Axis, Axis]:
        """What that transform does to the rows, and to the columns, of a picture of this size."""
        lengths, kept = size[::-1], self.input_size[1:]
        resized = [math.floor(side / self.crop_pct) for side in kept]
        if self.crop_mode == "center" and kept[0] == kept[1]:
            resized = [int(resized[0] * length / min(lengths)) for length in lengths]
        elif self.crop_mode != "squash":
            fit = max if self.crop_mode == "border" else min
            ratio = fit(length / side for length, side in zip(lengths, resized, strict=True))
            resized = [round(length / ratio) for length in lengths]
        rows, columns = (
            Axis(length, new, self.crop_start(new, side), side)
            for length, new, side in zip(lengths, resized, kept, strict=True)
        )
        return rows, columns

    @staticmethod
    def crop_start(length: int, kept: int) -> int:
        """Negative where the crop is the longer, and pads."""
        return round((length - kept) / 2) if length >= kept else -((kept - length) // 2)

    def box(self, size: tuple[int, int]) -> tuple[float, float, float, float]:
        """The part of a picture that the model looks at: left, top, right, bottom."""
        (top, bottom), (left, right) = (axis.seen for axis in self.axes(size))
        return left, top, right, bottom

    @functools.lru_cache(8)  # noqa: B019 - the instances are small, and hold no model
    def taps(self, size: tuple[int, int]) -> tuple[Taps, Taps]:
        """For the rows and for the columns."""
        rows, columns = map(self._taps, self.axes(size))
        return rows, columns

    def _taps(self, axis: Axis) -> Taps:
        """The resize and crop along one axis, which are linear.

        Pillow's own weights are read off by resizing combs, whose teeth are so far apart that
        each output sees just one tooth of each.
        """
        ratio = axis.length / axis.resized
        reach = math.ceil(3 * max(ratio, 1)) + 1  # of the widest filter, Lanczos
        period = 2 * reach + 1
        start, end = axis.seen
        low, high = max(int(start) - reach, 0), min(int(end) + reach + 1, axis.length)
        kept = np.arange(max(axis.start, 0), min(axis.start + axis.size, axis.resized))
        combs = (np.arange(low, high) % period == np.arange(period)[:, None]).astype(np.float32)
        responses = Image.fromarray(combs).resize(
            (len(kept), period),
            Image.Resampling[self.interpolation.upper()],
            box=(start - low, 0, end - low, period),
        )
        pixels = ((kept + 0.5) * ratio).astype(int) + np.arange(-reach, reach + 1)[:, None]
        weights = np.take_along_axis(np.asarray(responses), pixels % period, 0)
        used = np.abs(weights) > 1e-6
        outputs = np.broadcast_to(kept - axis.start, used.shape)
        return Taps(axis.size, outputs[used], pixels[used], weights[used])
