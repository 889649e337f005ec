"""A model's preprocessing: the real function, and a linear estimate of it for gradients."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from advnoise.models.preprocessing.pipelines import as_levels
from advnoise.models.preprocessing.resampling import Axis, Size, Taps, taps

Stage = Callable[[Any], Any]
Pipelines = dict[str, tuple[Stage, ...]]
"""By name, the stages from a picture to a model's input."""

RGB = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
GREY = ((0.299, 0.587, 0.114),)


@dataclass(frozen=True, eq=False)
class Preprocessing(ABC):
    """The estimate is: resize, crop, mix the channels, subtract `mean` and divide by `std`."""

    input_size: tuple[int, int, int]
    """Channels, height and width."""
    interpolation: str
    mix: tuple[tuple[float, ...], ...]
    """The shares of red, green and blue in each of the model's channels."""
    mean: tuple[float, ...]
    std: tuple[float, ...]

    @abstractmethod
    def __call__(self, picture: Image.Image) -> Tensor:
        """The model's real input."""

    @abstractmethod
    def axes(self, size: Size) -> tuple[Axis, Axis]:
        """What happens to the rows, and to the columns, of a picture of this size."""

    @cached_property
    def other_pipelines(self) -> Pipelines:
        """Ways in which users compute the same input, up to rounding."""
        return {}

    @property
    def grey(self) -> bool:
        """Whether the model is blind to colour."""
        return bool(torch.tensor(self.mix).diff(dim=0).abs().sum() < 0.05)

    def taps(self, size: Size) -> tuple[Taps, Taps]:
        rows, columns = (taps(axis, self.interpolation) for axis in self.axes(size))
        return rows, columns

    def box(self, size: Size) -> tuple[float, float, float, float]:
        """The part of a picture that the model looks at: left, top, right, bottom."""
        (top, bottom), (left, right) = (axis.seen for axis in self.axes(size))
        return left, top, right, bottom

    def colours(self) -> Tensor:
        """The matrix from a change of red, green and blue to that of the model's channels."""
        return torch.tensor(self.mix) / torch.tensor(self.std)[:, None]

    def levels(self, picture: Image.Image) -> Tensor:
        """The picture after resizing and cropping, in 8 bits."""
        mean, std = self._statistics("cpu")
        return (255 * (self(picture) * std + mean)).round().clamp(0, 255).byte()

    def normalise(self, pixels: Tensor) -> Tensor:
        """From such pictures on the 0–1 scale to the model's input."""
        mean, std = self._statistics(pixels.device)
        return (pixels - mean) / std

    def from_fitted(self, picture: Image.Image) -> Tensor:
        """The model's input from an RGB picture that has the input's size already."""
        return self.normalise(torch.tensordot(torch.tensor(self.mix), as_levels(picture) / 255, 1))

    def _statistics(self, device: torch.device | str) -> Tensor:
        return torch.tensor([self.mean, self.std], device=device)[..., None, None]
