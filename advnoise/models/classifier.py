"""`Classifier`: a model with its labels and its preprocessing."""

import copy
import uuid
from collections.abc import Callable, Mapping, Sequence, Set, Sized
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any, Self

import torch
from PIL import Image
from torch import Tensor, nn

from advnoise.errors import InputError
from advnoise.hardware import cores, devices
from advnoise.labels import Aim, Labels, Prediction, imagenet
from advnoise.labels.classes import NO_ANSWER, NO_CLASS
from advnoise.models.accelerate import Detached, accelerate, has_gradients
from advnoise.models.preprocessing import Preprocessing
from advnoise.models.randomness import holds_a_generator, is_random
from advnoise.models.wrapping import inputs
from advnoise.models.wrapping.copies import InOwnPrecision, Original, frozen_copy, half_precision
from advnoise.models.wrapping.outputs import Logits, top_class, typical_change

DRAWS = 20
"""The number of forward passes that are averaged for a random model's answer."""
EXTREME = 100
"""Inputs are scaled by this to tell logits from probabilities, which stay within 0–1."""
JITTER = 1e-3
"""The share of a logit's typical change by which a GPU's order of summing may move it."""

Names = Sequence[str] | Mapping[Any, Any] | Labels | None


def averaged(draws: Tensor) -> Tensor:
    """Logits that give the mean of the draws' probabilities."""
    return draws[0] if len(draws) == 1 else draws.log_softmax(1).logsumexp(0)


class Classifier:
    """A torch module that scores a batch of pictures, with the way that it is shown them.

    `transform` is your own function from a PIL image to the module's input. Without it, a picture
    is resized until its short side is `size / crop_pct`, cropped to `size` and normalised; the
    defaults are torchvision's for ImageNet. Without `labels`, 1000 outputs are taken to be
    ImageNet's and others are known by number. It works on a float32 copy in eval mode, which is
    made again whenever the module has changed.
    """

    name: str
    labels: Labels
    preprocess: Preprocessing
    random: bool
    """Whether the same input can get different answers, even in eval mode."""
    other_models: tuple["Classifier", ...] = ()
    """Further models that the same picture must fool."""
    other_preprocessings: tuple["Classifier", ...] = ()
    """The same weights behind other preprocessings, for a checkpoint that does not name its own."""
    caveat = ""
    """A warning that is shown with every result of this model."""
    source: tuple[str, ...] = ()
    """The command-line arguments that load this model, if it came from the command line."""
    _named = True
    _original: Original | None = None
    _half: InOwnPrecision | None = None
    """`module` in 16 bits, if the user's is."""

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
        cores.limit_threads()
        self.name, self._named = name or type(module).__name__, bool(name)
        self._names, self._model_id = labels, uuid.uuid4()
        copied = frozen_copy(module).float()

        def build(device: str) -> None:
            self.device = torch.device(device)
            copied.to(self.device)
            if transform is None:
                self.preprocess = inputs.by_numbers(copied, numbers, self.device)
            else:
                self.preprocess = inputs.by_transform(copied, transform, self.device)
            self._set_module(module, copied)

        devices.on_first_that_works(build, device)
        if transform is None and inputs.leaves_open(numbers, self.preprocess):
            self.caveat = inputs.assumption(self.preprocess)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, {len(self.labels)} classes, on {self.device})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fast": {}, "_original": None}

    @property
    def float32_members(self) -> tuple["Classifier", ...]:
        """This model and its `other_models`, each followed by its `other_preprocessings`."""
        models = self, *self.other_models
        return tuple(each for model in models for each in (model, *model.other_preprocessings))

    @property
    def members(self) -> tuple["Classifier", ...]:
        """Every classifier that a run must fool.

        A 16-bit model is listed in float32 and in 16 bits, whose rounding can undo marginal noise.
        """
        pairs = ((model, model.in_own_precision) for model in self.float32_members)
        return tuple(dict.fromkeys(member for pair in pairs for member in pair))

    @property
    def is_several(self) -> bool:
        """Whether any of its `other_models` is more than a renamed or relabelled copy of it."""
        return any(other._model_id != self._model_id for other in self.other_models)

    @cached_property
    def in_own_precision(self) -> "Classifier":
        """The 16-bit form of a model that was given in 16 bits, and otherwise the model itself."""
        if self._half is None:
            return self
        # Its gradients come from the float32 module's fast copy.
        name = f"{self.name} in {self._half.dtype}"
        return self.with_module(self._half).changed(name=name, _fast=self._fast)

    @cached_property
    @torch.inference_mode(False)
    def differentiable(self) -> bool:
        """Whether it has gradients. Lazy, since a backward pass breaks autograd in later forks."""
        return has_gradients(self.module, self._sample(self.preprocess.input_size))

    @cached_property
    def batch_layout(self) -> torch.memory_format | None:
        """The layout for batches, or None for one picture at a time. Lazy: it takes four passes."""
        return inputs.batch_layout(self.module, self._two_pictures(), self.random)

    @cached_property
    def takes_any_size(self) -> bool:
        """False if the module needs one input size and the transform does not resize to it."""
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
        vars(twin).pop("in_own_precision", None)
        return twin

    def with_default_name(self, name: str) -> Self:
        """A copy with this name, unless the user gave it one."""
        return self if self._named else self.changed(name=name, _named=True)

    def relabelled(self, names: Names) -> Self:
        return self.changed(
            labels=labels_for(names, len(self.labels)),
            _names=names,
            other_models=tuple(m.relabelled(names) for m in self.other_models),
            other_preprocessings=tuple(m.relabelled(names) for m in self.other_preprocessings),
        )

    def with_module(self, module: nn.Module) -> Self:
        """A classifier with the same preprocessing and labels around another module."""
        twin = self.changed(module=module, other_models=(), other_preprocessings=(), _half=None)
        twin._clear_caches()
        return twin.fixed()

    def fixed(self) -> Self:
        """A copy that `refresh` skips, for a module that no one else can change."""
        return self.changed(_original=None)

    @torch.inference_mode(False)
    @torch.no_grad()
    def refresh(self) -> None:
        """Copy again each module that has changed since it was copied."""
        for model in self.float32_members:
            if (original := model._original) and original.differs_from(model.module):
                model._set_module(
                    original.module, frozen_copy(original.module).float().to(model.device)
                )

    def move_to_own_device(self) -> None:
        """Move to this machine's best device, after being unpickled from another machine."""

        def move(device: str) -> None:
            self.device = torch.device(device)
            self._clear_caches()
            for module in filter(None, (self.module, self._half)):
                module.to(self.device)
            self.exact(self._two_pictures()[:1])

        devices.on_first_that_works(move)

    def knowing(self, aim: Aim) -> "Classifier":
        """A classifier with an output for every class of the aim. Only CLIP has to add one."""
        return self

    def fast(self, shape: Sequence[int] | None = None) -> nn.Module:
        """A faster, slightly inexact copy for one input of this shape. Never used to verify."""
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

    def check_answer(self, logits: Tensor) -> None:
        if top_class(logits) == NO_CLASS:
            raise InputError(f"{self.name} gives no answer for this photo: its scores have a NaN.")

    def top(self, logits: Tensor, count: int = 5) -> tuple[Prediction, ...]:
        if top_class(logits) == NO_CLASS:
            return (Prediction(NO_CLASS, NO_ANSWER, 0.0, NO_ANSWER),)
        chances = logits.softmax(0).tolist()
        order = logits.argsort(descending=True, stable=True)[:count].tolist()
        return tuple(self.labels.prediction(index, chances[index]) for index in order)

    def _set_module(self, original: nn.Module, copied: nn.Module) -> None:
        """Use `copied` and work out its labels and randomness. Nothing changes if that fails."""
        sample, pictures = self._sample(self.preprocess.input_size), self._two_pictures().split(1)
        samples = [*pictures, EXTREME * sample, -EXTREME * sample]
        module = Logits(copied, samples, None if self._names is None else len(self._names))
        exact = self.changed(module=module).exact
        one, other = (exact(picture)[0] for picture in pictures)
        tolerance, suspect = JITTER * typical_change(one, other), holds_a_generator(copied)
        self.labels = labels_for(self._names, len(one))
        self.random = is_random(partial(exact, pictures[0]), tolerance, self.device, suspect)
        self.module: nn.Module = module
        self._original, dtype = Original(original), half_precision(original)
        self._half = InOwnPrecision(frozen_copy(module).to(dtype), dtype) if dtype else None
        self._clear_caches()

    def _clear_caches(self) -> None:
        """Drop everything that was computed from the previous module."""
        self._fast: dict[tuple[int, ...], nn.Module] = {}
        for found in "differentiable", "batch_layout", "takes_any_size", "in_own_precision":
            vars(self).pop(found, None)

    def _two_pictures(self) -> Tensor:
        """Two test inputs within the range of real pictures, where a model's answers are valid."""
        sample = self._sample(self.preprocess.input_size)
        return self.preprocess.normalise((0.5 + torch.cat([sample, -sample])).clamp(0, 1))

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
        return imagenet() if count == 1000 else Labels.numbered(count)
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
    if all(isinstance(name, list) and len(name) == 2 for name in names):  # Keras's: id and name
        return Labels.from_wordnet([[str(part) for part in name] for name in names])
    return Labels([str(name) for name in names])
