"""A user's own transform, whose geometry and scaling are found by showing it test pictures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from advnoise.errors import InputError, ModelFailure
from advnoise.models.preprocessing import Pipelines, Preprocessing, pipelines, ramps
from advnoise.models.preprocessing.resampling import ALIASING_FILTERS, PILLOW_FILTERS, Axis, Size
from advnoise.models.randomness import is_random

TEST_SIZES = (611, 433), (389, 517)
MOST_ERROR = 0.25
"""The linear estimate's largest error on a noise image, relative to that noise's spread."""
MOST_INPUT_PIXELS = 1024**2


@dataclass(frozen=True)
class Transform:
    """The user's function, with its answer as one float tensor of channels × height × width."""

    function: Callable[[Any], Any]
    mode: str = "RGB"
    """The PIL mode that the function expects. Greyscale data sets give it "L"."""

    def __call__(self, picture: Image.Image, prepare: Callable[[Any], Any] | None = None) -> Tensor:
        copy = picture.convert(self.mode)  # the function may change what it is given
        try:
            output = self.function(prepare(copy) if prepare else copy)
            if isinstance(output, Mapping):  # from a Hugging Face processor
                output = output["pixel_values"][0]
            if isinstance(output, Image.Image):
                raise TypeError("it returns a PIL image, so end it with ToTensor()")
            tensor = (
                torch.asarray(output, copy=True, requires_grad=False)
                .as_subclass(Tensor)
                .float()
                .cpu()
            )
        except Exception as error:
            given = f"{picture.width}×{picture.height} PIL image"
            raise ModelFailure(f"The transform makes no tensor of a {given}: {error}") from error
        tensor = tensor[0] if tensor.ndim == 4 and len(tensor) == 1 else tensor
        if tensor.ndim != 3 or len(tensor) not in (1, 3):
            raise InputError(
                f"The transform gives shape {tuple(tensor.shape)}; it must give one picture as "
                "(channels, height, width), with 1 or 3 channels. Move the rest into the module."
            )
        if tensor[0].numel() > MOST_INPUT_PIXELS:
            raise InputError(
                f"The transform gives {tensor.shape[2]}×{tensor.shape[1]} pixels; the limit for a "
                "model's input is one megapixel. Resize it to a fixed size, or crop."
            )
        return tensor


@dataclass(frozen=True, eq=False)
class Measured(Preprocessing):
    transform: Transform
    _axes: dict[Size, tuple[Axis, Axis]] = field(default_factory=dict)

    @classmethod
    def of(cls, transform: Transform, input_size: tuple[int, int, int]) -> Self:
        speckles = [_speckle(size) for size in TEST_SIZES]
        if is_random(partial(transform, speckles[0])):
            raise InputError(
                "The transform is random, as one for training is (random crops, flips or colours)."
                " Give the one that you evaluate with."
            )
        black, *primaries, white = (
            _centre(transform(Image.new("RGB", TEST_SIZES[0], colour)))
            for colour in ("black", "red", "lime", "blue", "white")
        )
        std = 1 / (white - black)
        if not (black * std).isfinite().all():
            raise _cannot_follow("scales each picture by its own contents")
        mix = (torch.stack(primaries, 1) - black[:, None]) * std[:, None]
        mean, rows = tuple((-black * std).tolist()), tuple(map(tuple, mix.tolist()))
        first = cls(input_size, "bilinear", rows, mean, tuple(std.tolist()), transform)
        estimates = [replace(first, interpolation=f) for f in (*PILLOW_FILTERS, *ALIASING_FILTERS)]
        errors = [max(map(estimate._error, speckles)) for estimate in estimates]
        if not min(errors) <= MOST_ERROR:
            raise _cannot_follow(
                "does something else too, such as a blur, a mirrored border or an equalisation"
            )
        return estimates[errors.index(min(errors))]

    def __call__(self, picture: Image.Image) -> Tensor:
        return self.transform(picture)

    def axes(self, size: Size) -> tuple[Axis, Axis]:
        if size not in self._axes:
            found = ramps.axes(lambda grey: self(grey)[0] * self.std[0] * 255, size)
            if found is None:
                raise _cannot_follow("flips, turns or warps the picture, or changes its tones")
            self._axes[size] = found
        return self._axes[size]

    @cached_property
    def other_pipelines(self) -> Pipelines:
        """The same function on a tensor, if it takes one, as torchvision's presets and v2 do."""
        speckle = _speckle(TEST_SIZES[0])
        found: Pipelines = {}
        expected = self(speckle)
        tensors = {pipelines.UINT8_TENSOR: pipelines.as_levels, pipelines.FLOAT_TENSOR: _as_floats}
        for name, prepare in tensors.items():
            on_tensor = partial(self.transform, prepare=prepare)
            try:
                output = on_tensor(speckle)
            except InputError:
                continue
            if output.shape == expected.shape and _share(output, expected) <= MOST_ERROR:
                found[name] = (on_tensor,)
        return found

    def _error(self, speckle: Image.Image) -> float:
        """The estimate's relative error on a noise image, less the output for a black one."""
        rows, columns = (
            taps.matrix(range(length), 1).to_dense()
            for taps, length in zip(self.taps(speckle.size), speckle.size[::-1], strict=True)
        )
        resized = rows @ (pipelines.as_levels(speckle) / 255) @ columns.T
        real = self(speckle) - self(Image.new("RGB", speckle.size))
        inside = (rows.sum(1) > 0)[:, None] & (columns.sum(1) > 0)
        return _share(torch.tensordot(self.colours(), resized, 1)[:, inside], real[:, inside])


def _as_floats(picture: Image.Image) -> Tensor:
    return pipelines.as_levels(picture) / 255


def _share(estimate: Tensor, real: Tensor) -> float:
    spread = real.flatten(1).std(1).mean()
    return ((estimate - real).square().mean().sqrt() / spread).item()


def _centre(model_input: Tensor) -> Tensor:
    return model_input[:, model_input.shape[1] // 2, model_input.shape[2] // 2]


def _speckle(size: Size) -> Image.Image:
    """A test image with noise at several scales, so that some survives any downscaling."""
    generator = np.random.default_rng(0)
    layers = [
        Image.fromarray(generator.integers(0, 256, (*shape, 3), np.uint8)).resize(
            size, Image.Resampling.NEAREST
        )
        for shape in ((size[1] // side, size[0] // side) for side in (1, 3, 17))
    ]
    return Image.fromarray(np.array(layers).mean(0).astype(np.uint8))


def _cannot_follow(cause: str) -> InputError:
    return InputError(
        f"Gradients can follow a resize, a crop, a plain border and a scaling. "
        f"The transform {cause}. "
        'Move that step into the module, or use advnoise.BlackBox with the method "square".'
    )
