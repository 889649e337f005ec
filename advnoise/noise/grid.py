"""The grid that noise lives on, which stays small however large the photo is.

Each cell is a square of whole pixels, so whole levels on the grid are whole levels on the photo.
"""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from advnoise.attacks.threat_models import ThreatModel
from advnoise.models.preprocessing import Preprocessing
from advnoise.noise.perturbation import Perturbation

REFERENCE_SIDE = 256
"""L2 is scaled to a photo with this short side, so that it means the same at any size."""
FINENESS = 1.5
"""Cells for each pixel of the model's input, along an axis."""
MOST_CELLS = 800_000
"""Over a whole photo. A panorama gets larger cells."""


class Grid:
    """Noise is a tensor (3 × rows × columns) on the 0–1 scale. Grey noise has one channel."""

    def __init__(
        self,
        photo: Image.Image,
        cell: int,
        rows: range,
        columns: range,
        grey: bool = False,
    ) -> None:
        self.photo, self.cell, self.rows, self.columns = photo, cell, rows, columns
        self.scale = min(photo.size) / cell / REFERENCE_SIDE / (math.sqrt(3) if grey else 1)
        """Noise of length `scale` on the grid has L2 1."""
        box = self.perturbation(torch.zeros(1, len(rows), len(columns))).box(photo.size)
        colours = _channels_first(np.asarray(photo.reduce(cell, box)))
        darkest, brightest = colours.aminmax(dim=0, keepdim=True) if grey else (colours, colours)
        self.pixels = (darkest + brightest) / 2
        """The photo's mean colour in each cell."""
        self.darkest, self._brightest = darkest, brightest

    @classmethod
    def seen_by(
        cls,
        photo: Image.Image,
        preprocessings: Sequence[Preprocessing],
        whole: bool = False,
    ) -> Self:
        """Over all that any of them looks at, or the `whole` photo, and fine enough for each."""
        axes = [axis for preprocess in preprocessings for axis in preprocess.axes(photo.size)]
        cell = max(round(min(axis.length / axis.resized for axis in axes) / FINENESS), 1)
        if whole:
            cell = max(cell, math.ceil(math.sqrt(math.prod(photo.size) / MOST_CELLS)))
            rows, columns = (range(math.ceil(side / cell)) for side in photo.size[::-1])
        else:
            used = [[taps.cells(cell) for taps in p.taps(photo.size)] for p in preprocessings]
            rows, columns = (
                range(min(cells.start for cells in spans), max(cells.stop for cells in spans))
                for spans in zip(*used, strict=True)
            )
        return cls(photo, cell, rows, columns, all(p.grey for p in preprocessings))

    def zeros(self) -> Tensor:
        return torch.zeros_like(self.pixels)

    def l2(self, noise: Tensor) -> float:
        return noise.norm().item() / self.scale

    def threat[T: ThreatModel](self, kind: type[T], eps: float = math.inf) -> T:
        """For a batch of one. Grey noise may go only as far as all of a cell's channels can."""
        return kind(self.darkest[None], eps, highest=1 - self._brightest[None])

    def perturbation(self, noise: Tensor) -> Perturbation:
        levels = (noise.detach() * 255).round_().to(torch.int16)
        corner = self.columns.start, self.rows.start
        return Perturbation(levels.permute(1, 2, 0).numpy(), corner, self.cell)

    def noise(self, perturbation: Perturbation) -> Tensor:
        return _channels_first(perturbation.levels)


def _channels_first(levels: np.ndarray) -> Tensor:
    return torch.tensor(levels).permute(2, 0, 1).contiguous() / 255
