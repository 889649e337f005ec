"""The views that a run draws at random: expectation over transformation (Athalye et al. 2018).

The forward pass sees the real codec's output. Codecs have no useful derivative, so the backward
pass treats an edit as a loss of fine detail, of colour first.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from advnoise.images import edits
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation

LUMA = torch.tensor([0.299, 0.587, 0.114]).view(3, 1, 1)
HEADROOM = 6.0
"""The lead asked for in drawn views, so that some is left in those that were never drawn."""


@dataclass(frozen=True)
class Drawn:
    picture: Image.Image
    noise: Tensor
    """Roughly what is left of the noise in it, as a differentiable function of the noise."""


class EOT:
    """Draws edits, and applies them to a copy of the photo of bounded size."""

    def __init__(self, grid: Grid, seed: int) -> None:
        self._grid, self._random = grid, random.Random(seed)
        self._cell = min(grid.cell, 2)
        width, height = (round(side * self._cell / grid.cell) for side in grid.photo.size)
        self._copy = grid.photo.resize((width, height), Image.Resampling.BOX)

    def __call__(self, noise: Tensor) -> Iterator[Drawn]:
        whole = self._grid.perturbation(noise)
        picture = Perturbation(whole.levels, whole.corner, self._cell).add_to(self._copy)
        # Harsher than what must be survived, so that the noise also outlasts other codecs.
        draw = self._random
        yield self._edited(picture, noise, 1, draw.randint(45, 75))
        yield self._edited(picture, noise, draw.uniform(0.42, 0.7), draw.choice([None, 60, 75]))

    def _edited(
        self, picture: Image.Image, noise: Tensor, factor: float, quality: int | None
    ) -> Drawn:
        picture = edits.resize(picture, factor)
        detail = factor * self._cell  # pixels left for each cell
        kept = _blur(noise, detail)
        if quality is not None:
            picture, luma = edits.jpeg(picture, quality), (kept * LUMA).sum(0)
            kept = luma + _blur(kept - luma, detail / 2)
        return Drawn(picture, kept)


def _blur(noise: Tensor, detail: float) -> Tensor:
    """Without what a grid of `detail` times the resolution cannot hold."""
    if detail >= 1:
        return noise
    size = [max(round(side * detail), 1) for side in noise.shape[1:]]
    small = interpolate(noise[None], size, mode="area")
    return interpolate(small, noise.shape[1:], mode="bilinear")[0]
