"""The pixels that are trained, and the step that they take along a gradient."""

import functools
import math
from collections.abc import Sequence

import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from advnoise.models.preprocessing import Preprocessing
from advnoise.stickers.scenes import Placement, Scene

COARSENESS = 0.5
"""Each frequency of a gradient is divided by this power of itself. Fine detail is mostly noise
of the one scene, and the next blur or turn undoes it."""
COLOUR = 0.5
"""The share of a gradient's colour that is kept, beside its brightness."""
MOMENTUM, MEMORY = 0.5, 0.99
"""Adam's β₁ and β₂."""


@functools.lru_cache(4)
def _disc(side: int) -> Image.Image:
    large = Image.new("L", (4 * side, 4 * side))
    ImageDraw.Draw(large).ellipse((0, 0, 4 * side - 1, 4 * side - 1), 255)
    return large.reduce(4)


def as_sticker(pixels: Tensor, side: int) -> Image.Image:
    """From 3 × n × n on the 0–1 scale to a disc on a transparent square."""
    levels = (255 * pixels.clamp(0, 1)).round().byte().permute(1, 2, 0).numpy()
    sticker = Image.fromarray(levels).resize((side, side), Image.Resampling.BICUBIC)
    sticker.putalpha(_disc(side))
    return sticker


class Canvas:
    def __init__(self, side: int) -> None:
        self.pixels = torch.full((3, side, side), 0.5)
        self._mean, self._square = torch.zeros(2, *self.pixels.shape)
        self._steps = 0
        frequency = torch.hypot(torch.fft.fftfreq(side)[:, None], torch.fft.rfftfreq(side))
        self._gain = frequency.clamp(min=2 / side) ** -COARSENESS

    @property
    def blank(self) -> bool:
        """Whether no gradient has moved it."""
        return not self._square.any()

    def under(self, scene: Scene, look: Preprocessing, gradient: Tensor) -> Tensor:
        """A model input's gradient where the stickers lie, turned upright and summed.

        The model saw the real blur and JPEG, which have no useful derivative and are left out.
        """
        maps = torch.tensor([_to_input(p, look, scene.background.size) for p in scene.placements])
        grid = affine_grid(maps, [len(maps), *self.pixels.shape], align_corners=False)
        copies = gradient.expand(len(maps), -1, -1, -1)
        cut = grid_sample(copies, grid, "bicubic", align_corners=False).sum(0)
        return _unit(torch.tensordot(look.colours().T, cut, 1))

    def climb(self, gradient: Tensor, step_size: float) -> None:
        """Adam (Kingma and Ba 2015), on a gradient that favours broad shapes and brightness."""
        gradient = torch.fft.irfft2(self._gain * torch.fft.rfft2(gradient), gradient.shape[1:])
        gradient = _unit(gradient.mean(0).lerp(gradient, COLOUR))
        self._steps += 1
        mean = self._mean.lerp_(gradient, 1 - MOMENTUM) / (1 - MOMENTUM**self._steps)
        square = self._square.lerp_(gradient.square(), 1 - MEMORY) / (1 - MEMORY**self._steps)
        self.pixels = (self.pixels + step_size * mean / (square.sqrt() + 1e-8)).clamp(0, 1)


def _unit(gradient: Tensor) -> Tensor:
    return gradient / gradient.square().mean().sqrt().clamp(min=1e-30)


def _to_input(
    placement: Placement, look: Preprocessing, size: tuple[int, int]
) -> Sequence[Sequence[float]]:
    """The affine map from the sticker to the model's input, each from −1 to 1."""
    cos, sin = (f(math.radians(placement.angle)) for f in (math.cos, math.sin))
    rows, half = [], placement.width / 2
    turns = (cos, sin), (-sin, cos)
    for axis, corner, turn in zip(look.axes(size)[::-1], placement.corner, turns, strict=True):
        scale = 2 * axis.resized / axis.length / axis.size
        centre = scale * (corner + half) - 2 * axis.start / axis.size - 1
        rows.append([scale * half * turn[0], scale * half * turn[1], centre])
    return rows
