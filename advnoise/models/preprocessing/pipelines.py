"""The same resize as other libraries compute it.

They agree on the geometry and differ in where they round to 8 bits, which is enough to undo
noise that only just works. Sizes here are a height and a width.
"""

from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from advnoise.models.preprocessing.resampling import Axis, Size

FLOAT_TENSOR, UINT8_TENSOR = "Resized as a float tensor", "Resized as a uint8 tensor"
TENSOR_FILTERS = ("bilinear", "bicubic")
"""All that torchvision smooths tensors with."""
BAND = 64
"""Rows of a photo that are held as floats at a time."""


def as_levels(picture: Image.Image) -> Tensor:
    """As `decode_image` gives it: uint8, channels first."""
    return torch.from_numpy(np.atleast_3d(np.array(picture))).permute(2, 0, 1)


def in_bytes(levels: Tensor, size: Size, filter: str) -> Tensor:
    """As torchvision's v2 transforms resize a uint8 tensor."""
    return interpolate(levels[None], size, mode=filter, antialias=True)[0]


def in_floats(levels: Tensor, size: Size, filter: str) -> Tensor:
    """As torchvision resizes a float tensor. Its v1 transforms do this to a uint8 one too."""
    resize = partial(interpolate, mode=filter, antialias=True)
    bands = levels[None].split(BAND, 2)
    across = [resize(band.float(), (band.shape[2], size[1])) for band in bands]
    return resize(torch.cat(across, 2), size)[0]


def rounded(levels: Tensor) -> Tensor:
    return levels.round().clamp(0, 255)


def pillow_goes_down_first(rows: Axis, columns: Axis) -> bool:
    """Pillow 13 does for tall pictures. Earlier versions always go across first."""
    return rows.length - rows.resized > max(2 * (columns.length - columns.resized), 0)


def in_two_passes(picture: Image.Image, size: Size, filter: str, down_first: bool) -> Tensor:
    (height, width), resample = size, Image.Resampling[filter.upper()]
    halfway = (picture.width, height) if down_first else (width, picture.height)
    return as_levels(picture.resize(halfway, resample).resize((width, height), resample))


def like_opencv(picture: Image.Image, size: Size) -> Image.Image:
    """`cv2.resize` by default reads two pixels along each axis, however much it shrinks."""
    levels = interpolate(as_levels(picture)[None], size, mode="bilinear")[0]
    return Image.fromarray(levels.permute(1, 2, 0).numpy())
