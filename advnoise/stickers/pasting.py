"""From a patch's pixels to a sticker, and from a scene's gradient back to those pixels."""

import functools
import math
from collections.abc import Sequence

import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from advnoise.attacks.batches import unit
from advnoise.models.preprocessing import Preprocessing
from advnoise.stickers.scenes import Placement, Scene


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


def under_stickers(scene: Scene, look: Preprocessing, side: int, gradient: Tensor) -> Tensor:
    """A model input's gradient where the stickers lie, turned upright and summed, at length 1.

    The model saw the real blur and JPEG, which have no useful derivative and are left out.
    """
    maps = torch.tensor([_to_input(p, look, scene.background.size) for p in scene.placements])
    grid = affine_grid(maps, [len(maps), 3, side, side], align_corners=False)
    copies = gradient.nan_to_num().expand(len(maps), -1, -1, -1)
    cut = grid_sample(copies, grid, "bicubic", align_corners=False).sum(0)
    return unit(torch.tensordot(look.colours().T, cut, 1)[None])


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
