"""Preprocessing that is given by numbers, as in a timm data config."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import timm.data
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import pad

from advnoise.errors import InputError
from advnoise.models.preprocessing import GREY, RGB, Pipelines, Preprocessing, pipelines
from advnoise.models.preprocessing.resampling import PILLOW_FILTERS, Axis, Size

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
UNCROPPED_UP_TO = 64
"""Models for inputs this small, as on CIFAR and Tiny ImageNet, are shown the whole picture."""


@dataclass(frozen=True, eq=False)
class Standard(Preprocessing):
    crop_pct: float
    crop_mode: str

    @classmethod
    def checked(
        cls,
        channels: int = 3,
        size: Any = 224,
        crop_pct: Any = None,
        interpolation: str = "bilinear",
        mean: Any = None,
        std: Any = None,
        crop_mode: str = "center",
    ) -> Self:
        sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
        if len(sides) != 2 or not all(isinstance(side, int) and 0 < side <= 4096 for side in sides):
            raise InputError(f"size must be a whole number of pixels up to 4096, not {size!r}.")
        if crop_pct is None:
            crop_pct = 1 if max(sides) <= UNCROPPED_UP_TO else 0.875
        if not (isinstance(crop_pct, int | float) and 0.1 <= crop_pct <= 1.5):
            raise InputError(f"crop_pct must be a number from 0.1 to 1.5, not {crop_pct!r}.")
        if interpolation not in PILLOW_FILTERS:
            raise InputError(f"interpolation must be one of {', '.join(PILLOW_FILTERS)}.")
        if crop_mode not in ("center", "squash", "border"):
            raise InputError("crop_mode must be center, squash or border.")
        centre = _by_channel(mean, channels, IMAGENET_MEAN if channels == 3 else 0)
        spread = _by_channel(std, channels, IMAGENET_STD if channels == 3 else 1)
        if not all(map(math.isfinite, centre + spread)) or min(spread) <= 0:
            raise InputError("mean and std must be finite, and std above zero.")
        mix = RGB if channels == 3 else GREY
        return cls((channels, *sides), interpolation, mix, centre, spread, crop_pct, crop_mode)

    def __str__(self) -> str:
        _, height, width = self.input_size
        framing = {"center": "cropped", "squash": "squashed", "border": "padded"}[self.crop_mode]
        share = f" from the central {self.crop_pct * 100:g}%" * (self.crop_pct != 1)
        mean, std = (",".join(f"{v:.4g}" for v in values) for values in (self.mean, self.std))
        return f"{framing} to {width}×{height} pixels{share}, with mean {mean} and std {std}"

    def __call__(self, picture: Image.Image) -> Tensor:
        return self._transform(self._in_mode(picture))

    def axes(self, size: Size) -> tuple[Axis, Axis]:
        lengths, kept = size[::-1], self.input_size[1:]
        resized = [math.floor(side / self.crop_pct) for side in kept]
        if self.crop_mode == "center" and kept[0] == kept[1]:
            resized = [int(resized[0] * length / min(lengths)) for length in lengths]
        elif self.crop_mode != "squash":
            fit = max if self.crop_mode == "border" else min
            ratio = fit(length / side for length, side in zip(lengths, resized, strict=True))
            resized = [round(length / ratio) for length in lengths]
        rows, columns = map(Axis.centred, lengths, resized, kept)
        return rows, columns

    @cached_property
    def other_pipelines(self) -> Pipelines:
        found: Pipelines = {}
        if self.interpolation in pipelines.TENSOR_FILTERS:
            levels = self._in_mode, pipelines.as_levels
            in_floats = partial(self._resized, pipelines.in_floats)
            in_bytes = partial(self._resized, pipelines.in_bytes)
            found[pipelines.UINT8_TENSOR] = *levels, in_floats, pipelines.rounded
            found[pipelines.FLOAT_TENSOR] = *levels, in_floats
            found[f"{pipelines.UINT8_TENSOR} by v2"] = *levels, in_bytes
        found["Resized in Pillow's other order"] = self._in_mode, self._in_other_order
        return {name: (*stages, self._finished) for name, stages in found.items()}

    @cached_property
    def _transform(self) -> Callable[[Image.Image], Tensor]:
        config = "input_size", "interpolation", "mean", "std", "crop_pct", "crop_mode"
        return timm.data.create_transform(**{name: getattr(self, name) for name in config})

    def _in_mode(self, picture: Image.Image) -> Image.Image:
        return picture.convert("L") if self.input_size[0] == 1 else picture

    def _resized(self, resize: Callable[[Tensor, Size, str], Tensor], levels: Tensor) -> Tensor:
        rows, columns = self.axes((levels.shape[2], levels.shape[1]))
        return resize(levels, (rows.resized, columns.resized), self.interpolation)

    def _in_other_order(self, picture: Image.Image) -> Tensor:
        rows, columns = self.axes(picture.size)
        down_first = not pipelines.pillow_goes_down_first(rows, columns)
        size = rows.resized, columns.resized
        return pipelines.in_two_passes(picture, size, self.interpolation, down_first)

    def _finished(self, levels: Tensor) -> Tensor:
        """Crop or pad a resized picture, and normalise it."""
        border = (255 * torch.tensor(self.mean)).round().view(-1, 1, 1)
        fill = border if self.crop_mode == "border" else 0
        margins: list[int] = []
        for length, kept in zip(levels.shape[1:], self.input_size[1:], strict=True):
            start = Axis.centred(length, length, kept).start
            margins[:0] = -start, start + kept - length
        return self.normalise((pad(levels.float() - fill, margins) + fill).contiguous() / 255)


def _by_channel(given: Any, channels: int, default: Any) -> tuple[float, ...]:
    try:
        values = torch.as_tensor(default if given is None else given).float().flatten()
        return tuple((values.unique() if channels == 1 else values).expand(channels).tolist())
    except (TypeError, ValueError, RuntimeError):
        count = "three numbers" if channels == 3 else "one number for a one-channel module"
        raise InputError(f"mean and std must each be {count}.") from None
