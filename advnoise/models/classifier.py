"""A model, its labels, and its exact verdict on a picture."""

import copy
from collections.abc import Callable, Mapping, Sequence, Set, Sized
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any, Self

import torch
from PIL import Image
from torch import Tensor, nn

from advnoise.errors import InputError
from advnoise.models import cores, devices, inputs
from advnoise.models.accelerate import Detached, accelerate, has_gradients
from advnoise.models.labels import Aim, Labels, Prediction, imagenet
from advnoise.models.modules import InOwnPrecision, frozen_copy, half_precision
from advnoise.models.outputs import Logits
from advnoise.models.preprocessing import Preprocessing
from advnoise.models.randomness import holds_a_generator, is_random

DRAWS = 20
"""Passes of a random model that make one answer."""
EXTREME = 100
"""A factor on an input that takes any logits out of 0–1, where probabilities stay."""

Names = Sequence[str] | Mapping[Any, Any] | Labels | None


def averaged(draws: Tensor) -> Tensor:
    """Logits that give the mean of the draws' probabilities."""
    return draws[0] if len(draws) == 1 else draws.log_softmax(1).logsumexp(0)


class Classifier:
    """A torch module that scores a batch of pictures, with the way that it is shown them.

    `transform` is your own function from a PIL image to the module's input. Without it, a picture
    is resized until its short side is `size / crop_pct`, cropped to `size` and normalised; the
    defaults are torchvision's for ImageNet. Without `labels`, 1000 outputs are taken to be
    ImageNet's and others are known by number. It works on a float32 copy in eval mode.
    """

    name: str
    labels: Labels
    preprocess: Preprocessing
    random: bool
    """Whether the same input can get different answers, even in eval mode."""
    companions: tuple["Classifier", ...] = ()
    """Other models on which a run must meet its goal too."""
    caveat = ""
    """A sentence that a result's figures cannot be read without."""

    @torch.inference_mode(False)
    @torch.no_grad()
    def __init__(
        self,
        module: nn.Module,
        labels: Names = None,
        transform: Callable[[Image.Image], Any] | None = None,
        *,
        size: int | tuple[int, int] | None = None,
        crop_pct: float | None = None,
        interpolation: str | None = None,
        mean: Sequence[float] | float | None = None,
        std: Sequence[float] | float | None = None,
        crop_mode: str | None = None,
        name: str | None = None,
        device: str | None = None,
    ) -> None:
        if not isinstance(module, nn.Module):
            raise InputError(
                f"A classifier needs a torch module, not {type(module).__name__}. "
                "advnoise.BlackBox takes any function."
            )
        if labels is not None and (isinstance(labels, str | Set) or not isinstance(labels, Sized)):
            raise InputError("labels must be a list of names. Give a transform as transform=.")
        numbers: dict[str, Any] = {"size": size, "crop_pct": crop_pct, "crop_mode": crop_mode}
        numbers |= {"interpolation": interpolation, "mean": mean, "std": std}
        numbers = {key: value for key, value in numbers.items() if value is not None}
        if transform is not None and numbers:
            raise InputError(f"The transform says it all: leave out {', '.join(numbers)}.")
        cores.share()
        self.name = name or type(module).__name__
        build = partial(self._build, frozen_copy(module).float(), labels, transform, numbers)
        chosen = device or devices.chosen_device()
        tried = chosen or devices.best_device()
        try:
            build(tried)
        except (InputError, RuntimeError, AssertionError) as error:
            if not chosen and tried != "cpu":
                build("cpu")  # if that fails too, the GPU was not the cause
                devices.give_up(tried, error)
            elif isinstance(error, InputError):
                raise
            else:
                raise InputError(f"The module cannot run on {tried}: {error}") from error
        if dtype := half_precision(module):  # its own rounding can undo noise that only just works
            own = InOwnPrecision(frozen_copy(self.module).to(dtype), dtype)
            self.companions = (self.changed(module=own, name=f"{self.name} in {dtype}"),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, {len(self.labels)} classes, on {self.device})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fast": {}}

    @property
    def members(self) -> tuple["Classifier", ...]:
        return self, *self.companions

    @cached_property
    @torch.inference_mode(False)
    def differentiable(self) -> bool:
        """Found out on first use: a backward pass breaks autograd in a process's later forks."""
        return has_gradients(self.module, self._sample(self.preprocess.input_size))

    @cached_property
    def batch_layout(self) -> torch.memory_format | None:
        """Found out on first use: it takes four passes, and most runs send no batch."""
        sample = self._sample(self.preprocess.input_size)
        return inputs.batch_layout(self.module, torch.cat([sample, 1 - sample]), self.random)

    @cached_property
    def takes_any_size(self) -> bool:
        """Of picture. Not so if the transform does not resize, and the module needs one size."""
        _, height, width = self.preprocess.input_size
        other = self.preprocess(Image.new("RGB", (width // 2 + 1, height // 2 + 3), "grey"))
        if other.shape != self.preprocess.input_size:
            try:
                self.exact(other[None])
            except InputError:
                return False
        return True

    def changed(self, **attributes: Any) -> Self:
        """A copy that shares the weights."""
        twin = copy.copy(self)
        vars(twin).update(vars(self) | attributes)
        return twin

    def relabelled(self, names: Names) -> Self:
        companions = tuple(companion.relabelled(names) for companion in self.companions)
        return self.changed(labels=labels_for(names, len(self.labels)), companions=companions)

    def knowing(self, aim: Aim) -> "Classifier":
        """With an output for every class of the aim, which most models have anyway."""
        return self

    def fast(self, shape: Sequence[int] | None = None) -> nn.Module:
        """A quicker, slightly inexact copy for one input of this shape. It gives no verdicts."""
        if not self.differentiable:
            return Detached(self.module)
        if self.random:  # a rewrite could not be checked against it
            return self.module
        key = tuple(shape or self.preprocess.input_size)
        if (found := self._fast.get(key)) is None:
            found = accelerate(self.module, self._sample(key))
            self._fast.clear()  # each holds a copy of the weights
            self._fast[key] = found
        return found

    def exact(self, batch: Tensor) -> Tensor:
        """The untouched model's logits for a batch of its inputs."""
        precision = devices.without_tf32() if self.device.type == "cuda" else nullcontext()
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False), precision:
            if len(batch) > 1 and (layout := self.batch_layout):
                parts: Sequence[Tensor] = [batch.to(self.device, copy=True, memory_format=layout)]
            else:
                parts = batch.to(self.device, copy=True).split(1)
            with inputs.explained(parts[0], self.preprocess.input_size):
                return torch.cat([self.module(part) for part in parts]).cpu().double()

    def draws(self, model_input: Tensor) -> Tensor:
        """The logits for one input, as a row. A random model gives several."""
        return torch.cat(
            [self.exact(model_input[None]) for _ in range(DRAWS if self.random else 1)]
        )

    def see(self, picture: Image.Image) -> Tensor:
        """The logits for a real picture, through the model's ordinary preprocessing."""
        return averaged(self.draws(self.preprocess(picture)))

    def top(self, logits: Tensor, count: int = 5) -> tuple[Prediction, ...]:
        chances = logits.softmax(0).tolist()
        order = logits.argsort(descending=True, stable=True)[:count].tolist()
        return tuple(self.labels.prediction(index, chances[index]) for index in order)

    def _build(
        self, module: nn.Module, labels: Names, transform: Any, numbers: dict[str, Any], device: str
    ) -> None:
        self.device = torch.device(device)
        module = module.to(self.device)
        if transform is None:
            self.preprocess = inputs.by_numbers(module, numbers, self.device)
        else:
            self.preprocess = inputs.by_transform(module, transform, self.device)
        sample = self._sample(self.preprocess.input_size)
        samples = [sample, EXTREME * sample, -EXTREME * sample]
        self.module: nn.Module = Logits(module, samples, None if labels is None else len(labels))
        self._fast: dict[tuple[int, ...], nn.Module] = {}
        logits = self.exact(sample)[0]
        if not logits.isfinite().all():
            raise InputError("The module's logits are not all finite.")
        self.labels = labels_for(labels, len(logits))
        self.random = is_random(partial(self.exact, sample), self.device, holds_a_generator(module))

    def _sample(self, shape: Sequence[int]) -> Tensor:
        """A batch of one, with structure at every scale as a photo has."""
        generator, (channels, *size) = torch.Generator().manual_seed(0), shape
        layers = [
            torch.randn(1, channels, side, side, generator=generator)
            for side in (3, 9, 27, 81, 243)
        ]
        resized = [nn.functional.interpolate(layer, size, mode="bilinear") for layer in layers]
        return torch.stack(resized).mean(0).to(self.device)


def labels_for(names: Names, count: int) -> Labels:
    """From a list, or from a dict either way round, as `id2label` and `class_to_idx` are."""
    if names is None:
        return imagenet() if count == 1000 else Labels([f"class {n}" for n in range(count)])
    if len(names) != count:
        hint = "A single output takes two: the negative class first." * (
            len(names) == count - 1 == 1
        )
        raise InputError(
            f"There are {len(names)} labels for the model's {count} classes. {hint}".strip()
        )
    if isinstance(names, Labels):
        return names
    if isinstance(names, Mapping):
        by_name = all(isinstance(value, int) for value in names.values())
        by_index = {str(v if by_name else k): k if by_name else v for k, v in names.items()}
        if set(by_index) != set(map(str, range(count))):
            raise InputError(f"The labels must be numbered from 0 to {count - 1}.")
        names = [by_index[str(n)] for n in range(count)]
    return Labels([str(name) for name in names])
