"""The grid that noise lives on, which stays small however large the photo is.

Each cell is a square of whole pixels, so whole levels on the grid are whole levels on the photo.
"""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from advnoise.models.preprocessing import Preprocessing
from advnoise.noise.perturbation import Perturbation
from advnoise.noise.resizer import Resizer

REFERENCE_SIDE = 256
"""L2 is scaled to a photo with this short side, so that it means the same at any size."""
FINENESS = 1.5
"""Cells for each pixel of the model's input, along an axis."""


class Grid:
    """Noise is a tensor (3 × rows × columns) on the 0–1 scale, over what the model can see."""

    def __init__(self, photo: Image.Image, preprocess: Preprocessing, clean_input: Tensor) -> None:
        self.photo = photo
        shrink = min(axis.length / axis.resized for axis in preprocess.axes(photo.size))
        self.cell = max(round(shrink / FINENESS), 1)
        self.scale = min(photo.size) / self.cell / REFERENCE_SIDE
        """Noise of length `scale` on the grid has L2 1."""
        self.std = torch.tensor(preprocess.std).view(3, 1, 1)
        self._resizer = Resizer(photo, preprocess, self.cell)

        nothing = torch.zeros(3, len(self._resizer.rows), len(self._resizer.columns))
        means = photo.reduce(self.cell, self.perturbation(nothing).box(photo.size))
        self.pixels = _channels_first(np.asarray(means))
        """The photo's mean colour in each cell."""
        self.rebase(nothing, clean_input)

    def l2(self, noise: Tensor) -> float:
        return noise.norm().item() / self.scale

    def model_input(self, noise: Tensor) -> Tensor:
        """What preprocessing makes of the real picture."""
        return self._resizer.picture(noise) / self.std + self._remainder

    def attach(self, model_input: Tensor, noise: Tensor) -> Tensor:
        """The same input, with the gradient that it would have if nothing were rounded."""
        effect = self._resizer.effect(noise) / self.std
        return model_input + (effect - effect.detach())

    def rebase(self, noise: Tensor, true_input: Tensor) -> None:
        """Make `model_input` exact at this noise, even where single pixels of a cell clip."""
        self._remainder = true_input - self._resizer.picture(noise) / self.std

    def perturbation(self, noise: Tensor) -> Perturbation:
        levels = (noise.detach() * 255).round_().to(torch.int16)
        corner = self._resizer.columns.start, self._resizer.rows.start
        return Perturbation(levels.permute(1, 2, 0).contiguous().numpy(), corner, self.cell)

    def noise(self, perturbation: Perturbation) -> Tensor:
        return _channels_first(perturbation.levels)


def _channels_first(levels: np.ndarray) -> Tensor:
    return torch.tensor(levels).permute(2, 0, 1).contiguous() / 255
