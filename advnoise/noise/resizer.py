"""The model's resize and crop of photo plus noise, without making that picture.

Resizing is linear and done one axis at a time. So the photo goes through the first pass once, and
from then on each noise costs two small sparse products.
"""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from advnoise.models.preprocessing import Preprocessing
from advnoise.noise.grid import Grid

BAND = 64
"""Lines of the photo taken at a time, so that it is never held whole as floats."""


class Resizer:
    """Takes noise on a grid, and gives the model's input.

    A line is a row or, when the first pass is the vertical one, a column.
    """

    def __init__(self, grid: Grid, preprocess: Preprocessing, clean_input: Tensor) -> None:
        photo, cell = grid.photo, grid.cell
        self._std = torch.tensor(preprocess.std).view(3, 1, 1)
        # Pillow's choice of order, which matters because it rounds in between.
        saved_down, saved_across = (a.length - a.resized for a in preprocess.axes(photo.size))
        self._tall = saved_down > max(2 * saved_across, 0)
        down, across = preprocess.taps(photo.size)
        first, second = (down, across) if self._tall else (across, down)
        along, lines = (grid.rows, grid.columns) if self._tall else (grid.columns, grid.rows)
        self._first, self._second = first.matrix(along, cell), second.matrix(lines, cell)
        self._second_by_pixel = second.matrix(lines, cell, by_pixel=True)

        by_pixel, bands = first.matrix(along, cell, by_pixel=True), []
        start, stop = along.start * cell, along.stop * cell
        for line in range(lines.start * cell, lines.stop * cell, BAND):
            end = min(line + BAND, lines.stop * cell)
            if self._tall:
                band = photo.crop((line, start, end, stop))
            else:
                band = photo.crop((start, line, stop, end)).transpose(Image.Transpose.TRANSPOSE)
            bands.append(_along_lines(by_pixel, torch.from_numpy(np.asarray(band, np.float32))))
        self._photo_lines = torch.cat(bands).view(len(lines), cell, -1)
        self.rebase(grid.zeros(), clean_input)

    def model_input(self, noise: Tensor) -> Tensor:
        """What preprocessing makes of the real picture."""
        return self._picture(noise) / self._std + self._remainder

    def rebase(self, noise: Tensor, true_input: Tensor) -> None:
        """Make `model_input` exact at this noise, even where single pixels of a cell clip."""
        self._remainder = true_input - self._picture(noise) / self._std

    def attach(self, model_input: Tensor, noise: Tensor) -> Tensor:
        """The same input, with the gradient that it would have if nothing were rounded."""
        effect = self.effect(noise) / self._std
        return model_input + (effect - effect.detach())

    def _picture(self, noise: Tensor) -> Tensor:
        """With Pillow's rounding to 8 bits after each pass.

        That rounding is as large as the noise, and in smooth areas swallows it: a model of the
        resize without it costs a tenth more noise, and most of its candidates fail to verify.
        """
        lines = _to_8_bits(self._photo_lines + 255 * self._first_pass(noise)[:, None])
        return self._upright(_to_8_bits(self._second_by_pixel @ lines.flatten(0, 1))) / 255

    def effect(self, noise: Tensor) -> Tensor:
        """The noise alone, unrounded. Differentiable."""
        return self._upright(self._second @ self._first_pass(noise))

    def _first_pass(self, noise: Tensor) -> Tensor:
        return _along_lines(self._first, noise.permute((1, 2, 0) if self._tall else (2, 1, 0)))

    def _upright(self, lines: Tensor) -> Tensor:
        return lines.unflatten(1, (-1, 3)).permute((2, 1, 0) if self._tall else (2, 0, 1))


def _along_lines(matrix: Tensor, values: Tensor) -> Tensor:
    """From places × lines × 3, to lines that each hold their resized values."""
    return (matrix @ values.flatten(1)).unflatten(1, (-1, 3)).transpose(0, 1).flatten(1)


def _to_8_bits(levels: Tensor) -> Tensor:
    return levels.add_(0.5001).floor_().clamp_(0, 255)  # halves go up, despite float32's error
