"""The same preprocessing as other libraries compute it.

They agree on the geometry and differ in where they round to 8 bits, which is enough to undo
noise that only just works.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate, pad

from advnoise.models.preprocessing import Preprocessing

BAND = 128
"""Rows of a photo that are held as floats at a time."""


def other_pipelines(preprocess: Preprocessing) -> dict[str, tuple[Callable[[Any], Any], ...]]:
    """By name, the stages from a picture to the model's input."""
    finish = partial(_finish, preprocess)
    pipelines: dict[str, tuple[Callable[[Any], Any], ...]] = {}
    if preprocess.interpolation in ("bilinear", "bicubic"):  # all that torchvision has for tensors
        in_floats, in_bytes = partial(_in_floats, preprocess), partial(_in_bytes, preprocess)
        pipelines["Resized as a float tensor"] = _levels, in_floats, finish
        pipelines["Resized as a uint8 tensor"] = _levels, in_floats, _rounded, finish
        pipelines["Resized as a uint8 tensor (v2)"] = _levels, in_bytes, finish
    for name, down_first in {"across": False, "down": True}.items():
        by_pillow = partial(_by_pillow, preprocess, down_first)
        pipelines[f"Resized by Pillow, {name} first"] = by_pillow, _levels, finish
    return pipelines


def _levels(picture: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)[None]


def _new_size(preprocess: Preprocessing, levels: Tensor) -> list[int]:
    return [axis.resized for axis in preprocess.axes((levels.shape[3], levels.shape[2]))]


def _in_bytes(preprocess: Preprocessing, levels: Tensor) -> Tensor:
    """As torchvision's v2 transforms resize a uint8 tensor."""
    size = _new_size(preprocess, levels)
    return interpolate(levels, size, mode=preprocess.interpolation, antialias=True)


def _in_floats(preprocess: Preprocessing, levels: Tensor) -> Tensor:
    """As torchvision resizes a float tensor. Its v1 transforms do this to a uint8 one too."""
    height, width = _new_size(preprocess, levels)
    resize = partial(interpolate, mode=preprocess.interpolation, antialias=True)
    bands = [resize(band.float(), (band.shape[2], width)) for band in levels.split(BAND, 2)]
    return resize(torch.cat(bands, 2), (height, width))


def _rounded(levels: Tensor) -> Tensor:
    return levels.round().clamp(0, 255)


def _by_pillow(preprocess: Preprocessing, down_first: bool, picture: Image.Image) -> Image.Image:
    """Pillow 12 always goes across first. Pillow 13 chooses by the picture's shape."""
    height, width = (axis.resized for axis in preprocess.axes(picture.size))
    resample = Image.Resampling[preprocess.interpolation.upper()]
    halfway = (picture.width, height) if down_first else (width, picture.height)
    return picture.resize(halfway, resample).resize((width, height), resample)


def _finish(preprocess: Preprocessing, levels: Tensor) -> Tensor:
    """Crop or pad the resized picture, and normalise it."""
    mean, std = (torch.tensor(v).view(3, 1, 1) for v in (preprocess.mean, preprocess.std))
    fill = (255 * mean).round() if preprocess.crop_mode == "border" else 0
    margins: list[int] = []
    for length, kept in zip(levels.shape[2:], preprocess.input_size[1:], strict=True):
        start = preprocess.crop_start(length, kept)
        margins[:0] = -start, start + kept - length
    return ((pad(levels[0].float() - fill, margins) + fill) / 255 - mean) / std
