"""Optimising through edits (expectation over transformation, Athalye et al. 2018).

The forward pass sees the real codec's output. Codecs have no useful derivative, so the backward
pass treats an edit as a loss of fine detail, of colour first.
"""

import random

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from advnoise.images import edits
from advnoise.models.preprocessing import Preprocessing
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation

LUMA = torch.tensor([0.299, 0.587, 0.114]).view(3, 1, 1)


class EOT:
    """Draws edits at random, and applies them to a copy of the photo of bounded size."""

    def __init__(self, grid: Grid, preprocess: Preprocessing, seed: int) -> None:
        self._grid, self._preprocess = grid, preprocess
        self._random = random.Random(seed)
        self._cell = min(grid.cell, 2)
        photo = grid.photo
        width, height = (round(side * self._cell / grid.cell) for side in photo.size)
        self._copy = photo.resize((width, height), Image.Resampling.BOX)

    def model_inputs(self, noise: Tensor) -> list[Tensor]:
        perturbation = self._grid.perturbation(noise)
        picture = Perturbation(perturbation.levels, perturbation.corner, self._cell).add_to(
            self._copy
        )
        # Harsher than what must be survived, so that the noise also outlasts other codecs.
        draw = self._random
        return [
            self._edited(picture, noise, 1, draw.randint(45, 75)),
            self._edited(picture, noise, draw.uniform(0.42, 0.7), draw.choice([None, 60, 75])),
        ]

    def _edited(
        self, picture: Image.Image, noise: Tensor, factor: float, quality: int | None
    ) -> Tensor:
        picture = edits.resize(picture, factor)
        if quality is not None:
            picture = edits.jpeg(picture, quality)
        detail = factor * self._cell  # pixels left for each cell
        kept = _blur(noise, detail)
        if quality is not None:
            luma = (kept * LUMA).sum(0)
            kept = luma + _blur(kept - luma, detail / 2)
        return self._grid.attach(self._preprocess(picture), kept)


def _blur(noise: Tensor, detail: float) -> Tensor:
    """Without what a grid of `detail` times the resolution cannot hold."""
    if detail >= 1:
        return noise
    size = [max(round(side * detail), 1) for side in noise.shape[1:]]
    small = interpolate(noise[None], size, mode="area")
    return interpolate(small, noise.shape[1:], mode="bilinear")[0]
