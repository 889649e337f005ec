"""The model's resize and crop of photo plus noise, without making that picture.

Resizing is linear and done one axis at a time. So the photo goes through the first pass once, and
from then on each noise costs two small sparse products.
"""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from advnoise.models.preprocessing import Preprocessing
from advnoise.models.preprocessing.pipelines import pillow_goes_down_first
from advnoise.noise.grid import Grid

BAND = 64
"""Lines of the photo taken at a time, so that it is never held whole as floats."""
ROUNDINGS = (True, True), (False, True), (False, False)
"""Whether each pass ends in 8 bits: as in Pillow, on a uint8 tensor, and on a float one."""


class Resizer:
    """Takes noise on a grid, and gives the model's input.

    A line is a row or, when the first pass is the vertical one, a column.
    """

    def __init__(self, grid: Grid, preprocess: Preprocessing, clean_input: Tensor) -> None:
        photo, cell = grid.photo, grid.cell
        self.preprocess, self.input_size = preprocess, clean_input.shape[1:]
        self._colours = preprocess.colours()
        self._tall = pillow_goes_down_first(*preprocess.axes(photo.size))
        down, across = preprocess.taps(photo.size)
        first, second = (down, across) if self._tall else (across, down)
        along, lines = (grid.rows, grid.columns) if self._tall else (grid.columns, grid.rows)
        by_pixel, self._first, self._second_by_pixel, self._second = (
            taps.matrix(cells, cell, by_pixel)
            for taps, cells in ((first, along), (second, lines))
            for by_pixel in (True, False)
        )

        bands, start, stop = [], along.start * cell, along.stop * cell
        for line in range(lines.start * cell, lines.stop * cell, BAND):
            end = min(line + BAND, lines.stop * cell)
            if self._tall:
                band = photo.crop((line, start, end, stop))
            else:
                band = photo.crop((start, line, stop, end)).transpose(Image.Transpose.TRANSPOSE)
            levels = torch.from_numpy(np.array(band)).float()
            bands.append(_along_lines(by_pixel, levels))
        self._photo_lines = torch.cat(bands).view(len(lines), cell, -1)

        def misfit(rounding: tuple[bool, bool]) -> float:
            estimate = self.coloured(self._picture(grid.zeros(), rounding))
            return (clean_input - estimate).diff().abs().mean().item()

        self._rounding = min(ROUNDINGS, key=misfit)
        self.rebase(grid.zeros(), clean_input)

    def model_input(self, noise: Tensor) -> Tensor:
        """What preprocessing makes of the real picture."""
        return self.coloured(self._picture(noise, self._rounding)) + self._remainder

    def real_input(self, picture: Image.Image) -> Tensor:
        """What preprocessing makes of an edited copy, at this photo's input size."""
        model_input = self.preprocess(picture)
        if model_input.shape[1:] == self.input_size:
            return model_input
        return interpolate(model_input[None], self.input_size, mode="bilinear")[0]

    def rebase(self, noise: Tensor, true_input: Tensor) -> None:
        """Make `model_input` exact at this noise, even where single pixels of a cell clip."""
        self._remainder = true_input - self.coloured(self._picture(noise, self._rounding))

    def effect(self, noise: Tensor) -> Tensor:
        """What the noise would add to the input if nothing were rounded. Differentiable."""
        return self.coloured(self._upright(self._second @ self._first_pass(noise)))

    def coloured(self, change: Tensor) -> Tensor:
        """From a change of the resized picture to that of the model's input."""
        return torch.tensordot(self._colours, change.expand(3, -1, -1), 1)

    def _picture(self, noise: Tensor, rounding: tuple[bool, bool]) -> Tensor:
        """With the pipeline's own rounding to 8 bits.

        That rounding is as large as the noise, and in smooth areas swallows it: a model of the
        resize without it costs a tenth more noise, and most of its candidates fail to verify.
        """
        lines = self._photo_lines + 255 * self._first_pass(noise)[:, None]
        lines = _to_8_bits(lines) if rounding[0] else lines
        levels = self._second_by_pixel @ lines.flatten(0, 1)
        return self._upright(_to_8_bits(levels) if rounding[1] else levels) / 255

    def _first_pass(self, noise: Tensor) -> Tensor:
        order = (1, 2, 0) if self._tall else (2, 1, 0)
        return _along_lines(self._first, noise.expand(3, -1, -1).permute(order))

    def _upright(self, lines: Tensor) -> Tensor:
        return lines.unflatten(1, (-1, 3)).permute((2, 1, 0) if self._tall else (2, 0, 1))


def _along_lines(matrix: Tensor, values: Tensor) -> Tensor:
    """From places × lines × 3, to lines that each hold their resized values."""
    return (matrix @ values.flatten(1)).unflatten(1, (-1, 3)).transpose(0, 1).flatten(1)


def _to_8_bits(levels: Tensor) -> Tensor:
    return levels.add_(0.5001).floor_().clamp_(0, 255)  # halves go up, despite float32's error
