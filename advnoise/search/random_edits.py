"""The edits that a surviving run draws at each step, for expectation over transformation.

The forward pass sees the real codec's output. Codecs have no useful derivative, so the backward
pass treats an edit as a loss of fine detail, of colour first.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate, pad

from advnoise.images import edits
from advnoise.images.framings import Framing
from advnoise.models.preprocessing import GREY
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation
from advnoise.noise.resizer import Resizer

SHIFT = 0.035
"""The most that a drawn framing is off centre, as a share of its size."""


@dataclass(frozen=True)
class Family:
    """The views that one is drawn from: a resize, perhaps a JPEG, and perhaps another framing."""

    factor: tuple[float, float]
    qualities: Sequence[int | None]
    headroom: float
    """The lead asked for, so that some is left in the views that were never drawn."""
    zoom: tuple[float, float] | None = None
    squashed: bool = False


# Each family is drawn from at every step. One that is drawn now and then is forgotten in between.
SHARING = (
    Family((0.46, 0.54), range(70, 81), headroom=3),
    Family((0.7, 1), range(45, 76), headroom=3),  # harsher than needed, to outlast other codecs
)
SCREENSHOTS = (
    Family((0.55, 1), (None, 75, 85), headroom=3.5, zoom=(0.84, 1.06)),
    Family((0.7, 1), (None, 75, 85), headroom=3.5, zoom=(0.88, 1.05), squashed=True),
)


class RandomEdits:
    """Draws views, and applies them to a copy of the photo of bounded size."""

    def __init__(self, grid: Grid, families: Sequence[Family], seed: int) -> None:
        self._grid, self._families, self._random = grid, families, random.Random(seed)
        self._cell = min(grid.cell, 2)
        width, height = (round(side * self._cell / grid.cell) for side in grid.photo.size)
        self._copy = grid.photo.resize((width, height), Image.Resampling.BOX)

    def __call__(self, noise: Tensor, resizer: Resizer) -> Iterator[tuple[Tensor, Tensor, float]]:
        """For each view: the model's input, roughly what the noise adds to it, and the headroom."""
        whole, draw = self._grid.perturbation(noise), self._random
        picture = Perturbation(whole.levels, whole.corner, self._cell).add_to(self._copy)
        for family in self._families:
            factor, quality = draw.uniform(*family.factor), draw.choice(family.qualities)
            edited, kept = self._shared(picture, noise, factor, quality)
            if family.zoom is None:
                yield resizer.real_input(edited), resizer.effect(kept), family.headroom
                continue
            shift = draw.uniform(-SHIFT, SHIFT), draw.uniform(-SHIFT, SHIFT)
            zoom, border = draw.uniform(*family.zoom), draw.randint(0, 255)
            framing = Framing(zoom, family.squashed, shift, border)
            yield *_framed(framing, edited, kept, resizer), family.headroom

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


def _framed(
    framing: Framing, picture: Image.Image, noise: Tensor, resizer: Resizer
) -> tuple[Tensor, Tensor]:
    """`noise` covers the whole picture."""
    (rows, columns), (height, width) = noise.shape[1:], resizer.input_size
    left, top, right, bottom = framing.window((columns, rows))
    inside = pad(noise, (-left, right - columns, -top, bottom - rows))[None]
    effect = interpolate(inside, (height, width), mode="bilinear", antialias=True)[0]
    fitted = framing((width, height), picture)
    return resizer.preprocess.from_fitted(fitted), resizer.coloured(effect)


def _blur(noise: Tensor, detail: float) -> Tensor:
    """Without what a grid of `detail` times the resolution cannot hold."""
    if detail >= 1:
        return noise
    size = [max(round(side * detail), 1) for side in noise.shape[1:]]
    small = interpolate(noise[None], size, mode="area")
    return interpolate(small, noise.shape[1:], mode="bilinear")[0]
