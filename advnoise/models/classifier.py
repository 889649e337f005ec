"""A model, its labels, and its exact verdict on a picture."""

import copy
import functools
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from advnoise.errors import InputError
from advnoise.models.accelerate import accelerate
from advnoise.models.labels import Labels, Prediction, imagenet
from advnoise.models.preprocessing import Preprocessing
from advnoise.models.randomness import is_random

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
INTERPOLATIONS = ("nearest", "box", "bilinear", "hamming", "bicubic", "lanczos")
UNCROPPED_UP_TO = 64
"""Models for inputs this small, as on CIFAR and Tiny ImageNet, are shown the whole picture."""
DRAWS = 20
"""Passes of a random model that make one answer."""

_precision_lock = threading.Lock()


def best_device() -> str:
    if chosen := os.environ.get("ADVNOISE_DEVICE"):
        return chosen
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


@contextmanager
def without_tf32() -> Iterator[None]:
    """CUDA rounds float32 convolutions to ten bits by default, which a verdict must not."""
    backends: Any = torch.backends
    switches = [backends.cudnn.conv, backends.cuda.matmul]
    with _precision_lock:
        before = [switch.fp32_precision for switch in switches]
        try:
            for switch in switches:
                switch.fp32_precision = "ieee"
            yield
        finally:
            for switch, precision in zip(switches, before, strict=True):
                switch.fp32_precision = precision


def averaged(draws: Tensor) -> Tensor:
    """Logits that give the mean of the draws' probabilities."""
    return draws[0] if len(draws) == 1 else draws.log_softmax(1).logsumexp(0)


class Classifier:
    """A torch module that turns a batch of normalised RGB pictures into logits.

    It works on a float32 copy in eval mode, so the caller's module stays as it is. A picture is
    resized until its short side is `size / crop_pct`, cropped to `size` and normalised. `crop_pct`
    defaults to 0.875, or to 1 for sizes up to 64.
    Without `labels`, 1000 outputs are taken to be ImageNet's and others are known by number.
    """

    @torch.inference_mode(False)
    def __init__(
        self,
        module: nn.Module,
        labels: Sequence[str] | Labels | None = None,
        size: int | tuple[int, int] = 224,
        crop_pct: float | None = None,
        interpolation: str = "bilinear",
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
        *,
        crop_mode: str = "center",
        name: str | None = None,
        device: str | None = None,
    ) -> None:
        if not isinstance(module, nn.Module):
            raise InputError(f"A classifier needs a torch module, not {type(module).__name__}.")
        self.name = name or type(module).__name__
        self.device = torch.device(device or best_device())
        self.preprocess = _preprocessing(size, crop_pct, interpolation, mean, std, crop_mode)
        try:
            self.module = copy.deepcopy(module).eval().float().to(self.device)
        except Exception as error:
            raise InputError(f"The module cannot be copied to {self.device}: {error}") from error
        for parameter in self.module.parameters():
            parameter.requires_grad = False
        self.labels = _labels(labels, self._count_classes())
        self.random = is_random(functools.partial(self._logits, self._sample()[0]), self.device)
        """Whether the same input can get different answers, even in eval mode."""

    def __repr__(self) -> str:
        return f"Classifier({self.name!r}, {len(self.labels)} classes, on {self.device})"

    @functools.cached_property
    def fast(self) -> nn.Module:
        """A quicker, slightly inexact copy. It gives gradients, never verdicts."""
        return accelerate(self.module, self._sample())

    def draws(self, model_input: Tensor) -> Tensor:
        """The untouched model's logits for one input, as a row. A random model gives several."""
        return torch.stack([self._logits(model_input) for _ in range(DRAWS if self.random else 1)])

    def see(self, picture: Image.Image) -> Tensor:
        """The logits for a real picture, through the model's ordinary preprocessing."""
        return averaged(self.draws(self.preprocess(picture)))

    def top(self, logits: Tensor, count: int = 5) -> tuple[Prediction, ...]:
        chances = logits.softmax(0).tolist()
        order = logits.argsort(descending=True, stable=True)[:count].tolist()
        return tuple(Prediction(index, self.labels[index], chances[index]) for index in order)

    def _logits(self, model_input: Tensor) -> Tensor:
        batch = model_input[None].to(self.device, copy=True)
        exact = without_tf32() if self.device.type == "cuda" else nullcontext()
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False), exact:
            return self.module(batch)[0].cpu().double()

    def _sample(self) -> Tensor:
        """A batch of one, with structure at every scale as a photo has."""
        generator = torch.Generator().manual_seed(0)
        size = self.preprocess.input_size[1:]
        layers = [
            torch.randn(1, 3, side, side, generator=generator) for side in (3, 9, 27, 81, 243)
        ]
        resized = [nn.functional.interpolate(layer, size, mode="bilinear") for layer in layers]
        return torch.stack(resized).mean(0).to(self.device)

    def _count_classes(self) -> int:
        """Try the module once, and refuse it with the cause if it does not give logits."""
        sample = self._sample()
        try:
            with torch.no_grad():
                output = self.module(sample)
        except Exception as error:
            shape = "×".join(map(str, sample.shape))
            raise InputError(f"The module fails on an RGB batch of {shape}: {error}") from error
        if not isinstance(output, Tensor):
            raise InputError(f"The module returns {type(output).__name__}, not a tensor of logits.")
        if output.ndim != 2 or len(output) != 1 or output.shape[1] < 2:
            raise InputError(
                f"The module returns shape {tuple(output.shape)} for one picture; "
                "it must return (1, classes), with two or more logits."
            )
        if not output.is_floating_point() or not output.isfinite().all():
            raise InputError("The module's logits are not all finite floating-point numbers.")
        if output.min() >= 0 and abs(output.sum().item() - 1) < 1e-4 and self._always_sums_to_1():
            raise InputError("The module ends in a softmax. Remove it: attacks need the logits.")
        return output.shape[1]

    def _always_sums_to_1(self) -> bool:
        with torch.no_grad():
            return abs(self.module(-self._sample()).sum().item() - 1) < 1e-4


def _preprocessing(
    size: Any, crop_pct: Any, interpolation: str, mean: Any, std: Any, crop_mode: str
) -> Preprocessing:
    sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2 or not all(isinstance(side, int) and 0 < side <= 4096 for side in sides):
        raise InputError(f"size must be a whole number of pixels up to 4096, not {size!r}.")
    if crop_pct is None:
        crop_pct = 1 if max(sides) <= UNCROPPED_UP_TO else 0.875
    if not (isinstance(crop_pct, int | float) and 0.1 <= crop_pct <= 1.5):
        raise InputError(f"crop_pct must be a number from 0.1 to 1.5, not {crop_pct!r}.")
    if interpolation not in INTERPOLATIONS:
        raise InputError(f"interpolation must be one of {', '.join(INTERPOLATIONS)}.")
    if crop_mode not in ("center", "squash", "border"):
        raise InputError("crop_mode must be center, squash or border.")
    try:
        centre, spread = (torch.as_tensor(v).float().flatten().expand(3) for v in (mean, std))
    except (TypeError, ValueError, RuntimeError):
        raise InputError("mean and std must each be three numbers.") from None
    if not ((centre + spread).isfinite().all() and (spread > 0).all()):
        raise InputError("mean and std must be finite, and std above zero.")
    statistics = tuple(centre.tolist()), tuple(spread.tolist())
    return Preprocessing((3, *sides), interpolation, *statistics, crop_pct, crop_mode)


def _labels(labels: Sequence[str] | Labels | None, count: int) -> Labels:
    if labels is None:
        return imagenet() if count == 1000 else Labels([f"class {n}" for n in range(count)])
    if len(labels) != count:
        raise InputError(f"There are {len(labels)} labels for the module's {count} logits.")
    return labels if isinstance(labels, Labels) else Labels([str(labels[n]) for n in range(count)])
