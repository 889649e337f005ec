"""The views that a run draws at random: expectation over transformation (Athalye et al. 2018).

The forward pass sees the real codec's output. Codecs have no useful derivative, so the backward
pass treats an edit as a loss of fine detail, of colour first.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator

from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate, pad

from advnoise.images import edits
from advnoise.images.framings import Framing
from advnoise.models.preprocessing import GREY
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation
from advnoise.noise.resizer import Resizer

Drawn = tuple[Tensor, Tensor]
"""A model's input, and roughly what the noise adds to it, as a differentiable function."""


class EOT(ABC):
    """Draws two views a step, and applies them to a copy of the photo of bounded size.

    The first is always close to half size and then JPEG 75, the hardest view that must be won.
    """

    FACTOR = 0.46, 0.54
    QUALITY = 70, 80
    headroom: float
    """The lead asked for in drawn views, so that some is left in those that were never drawn."""

    def __init__(self, grid: Grid, seed: int) -> None:
        self._grid, self._random = grid, random.Random(seed)
        self._cell = min(grid.cell, 2)
        width, height = (round(side * self._cell / grid.cell) for side in grid.photo.size)
        self._copy = grid.photo.resize((width, height), Image.Resampling.BOX)

    def __call__(self, noise: Tensor, resizer: Resizer) -> Iterator[Drawn]:
        whole = self._grid.perturbation(noise)
        picture = Perturbation(whole.levels, whole.corner, self._cell).add_to(self._copy)
        draw = self._random
        factor, quality = draw.uniform(*self.FACTOR), draw.randint(*self.QUALITY)
        edited, kept = self._shared(picture, noise, factor, quality)
        yield resizer.real_input(edited), resizer.effect(kept)
        yield self._second(picture, noise, resizer)

    @abstractmethod
    def _second(self, picture: Image.Image, noise: Tensor, resizer: Resizer) -> Drawn: ...

    def _shared(
        self, picture: Image.Image, noise: Tensor, factor: float, quality: int | None
    ) -> tuple[Image.Image, Tensor]:
        """The picture after a resize and a JPEG, and what is left of the noise in it."""
        picture = edits.resize(picture, factor)
        detail = factor * self._cell  # pixels left for each cell
        kept = _blur(noise, detail)
        if quality is not None:
            picture = edits.jpeg(picture, quality)
            luma = (kept * kept.new_tensor(GREY).view(3, 1, 1)).sum(0)
            kept = luma + _blur(kept - luma, detail / 2)
        return picture, kept


class Sharing(EOT):
    """Then a JPEG that is harsher than must be survived, so that other codecs are too."""

    headroom = 3.0
    HARSH_FACTOR = 0.7, 1.0
    HARSH_QUALITY = 45, 75

    def _second(self, picture: Image.Image, noise: Tensor, resizer: Resizer) -> Drawn:
        draw = self._random
        factor, quality = draw.uniform(*self.HARSH_FACTOR), draw.randint(*self.HARSH_QUALITY)
        edited, kept = self._shared(picture, noise, factor, quality)
        return resizer.real_input(edited), resizer.effect(kept)


class Screenshots(EOT):
    """Then a centred square or a squash, at any zoom and shift, with or without JPEG."""

    headroom = 2.0
    ZOOM = 0.84, 1.1
    SHIFT = 0.04
    SHOWN_FACTOR = 0.7, 1.0
    SHOWN_QUALITIES = None, 75, 85
    SQUASHED_SHARE = 0.45

    def _second(self, picture: Image.Image, noise: Tensor, resizer: Resizer) -> Drawn:
        draw, (height, width) = self._random, resizer.input_size
        factor, quality = draw.uniform(*self.SHOWN_FACTOR), draw.choice(self.SHOWN_QUALITIES)
        edited, kept = self._shared(picture, noise, factor, quality)
        framing = Framing(
            zoom=draw.uniform(*self.ZOOM),
            squashed=draw.random() < self.SQUASHED_SHARE,
            shift=(draw.uniform(-self.SHIFT, self.SHIFT), draw.uniform(-self.SHIFT, self.SHIFT)),
            border=draw.randint(0, 255),
        )
        rows, columns = kept.shape[1:]
        left, top, right, bottom = framing.window((columns, rows))
        inside = pad(kept, (-left, right - columns, -top, bottom - rows))[None]
        effect = interpolate(inside, (height, width), mode="bilinear", antialias=True)[0]
        model_input = resizer.preprocess.from_fitted(framing((width, height), edited))
        return model_input, resizer.coloured(effect)


def _blur(noise: Tensor, detail: float) -> Tensor:
    """Without what a grid of `detail` times the resolution cannot hold."""
    if detail >= 1:
        return noise
    size = [max(round(side * detail), 1) for side in noise.shape[1:]]
    small = interpolate(noise[None], size, mode="area")
    return interpolate(small, noise.shape[1:], mode="bilinear")[0]
