"""Finding out what input a module wants: its channels, its size, and whether it normalises."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from advnoise.errors import InputError, ModelFailure
from advnoise.models.preprocessing import Preprocessing
from advnoise.models.preprocessing.measured import Measured, Transform
from advnoise.models.preprocessing.standard import UNCROPPED_UP_TO, Standard
from advnoise.models.torch_internals import TorchDispatchMode
from advnoise.models.wrapping.outputs import typical_change

USUAL_SIDES = (224, 32, 28, 64, 96, 128, 256)
"""Tried in turn with a function that does not fix the size itself."""
NORMALISING_GAIN = 1.5, 20
"""The range of 1 ÷ std, for pixels on the 0–1 scale."""
LEAST_GAIN = 0.1
"""Inception's own rescaling of a normalised input is above it, and a division by 255 below."""
_FIRST_LAYERS = {"convolution": 0, "linear": 0, "mm": 0, "addmm": 1}
"""Operators that end a module's own preprocessing, and where they take their input."""


def by_transform(module: nn.Module, function: Any, device: torch.device) -> Preprocessing:
    if not callable(function):
        raise InputError(f"transform must be a function from PIL image to tensor: {function!r}.")
    tries = [(Transform(function, mode), side) for side in USUAL_SIDES for mode in ("RGB", "L")]
    transform, shape = _first_that_works(module, device, tries, _transformed)
    return Measured.of(transform[0], shape)


def by_numbers(module: nn.Module, given: dict[str, Any], device: torch.device) -> Preprocessing:
    size = Standard.checked(size=given.get("size", 224)).input_size[1:]
    channels, shape = _first_that_works(module, device, (3, 1), lambda n: torch.zeros(n, *size))
    if "mean" not in given and "std" not in given and _normalises(module, shape, device):
        given = given | {"mean": 0, "std": 1}
    return Standard.checked(channels, **given)


def leaves_open(given: dict[str, Any], preprocess: Preprocessing) -> bool:
    """Whether these numbers leave part of the preprocessing to a guess."""
    uncropped = max(preprocess.input_size[1:]) <= UNCROPPED_UP_TO
    return not ({"size", "mean", "std"} <= set(given) and (uncropped or "crop_pct" in given))


def assumption(preprocess: Preprocessing) -> str:
    return (
        f"The preprocessing was assumed: {preprocess}. "
        "If yours differs, this may not hold: give its size, mean and std, or your transform."
    )


@contextmanager
def explained(batch: Tensor, usual: tuple[int, ...] = ()) -> Iterator[None]:
    """Add the batch's shape, and the `usual` one, to any error from the user's module."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        shape = "×".join(map(str, batch.shape))
        cause = f"The module fails on a float32 batch of {shape}"
        if usual and batch.shape[1:] != usual:
            cause = (
                f"The module takes {usual[2]}×{usual[1]} pixels, but the transform leaves this "
                f"picture at {batch.shape[3]}×{batch.shape[2]}. Add a resize to it. {cause}"
            )
        raise ModelFailure(f"{cause}: {error}") from error


@torch.no_grad()
def batch_layout(module: nn.Module, pair: Tensor, random: bool) -> torch.memory_format | None:
    """The quickest layout in which the module takes a batch, if there is one.

    Some modules are written for one picture, or let a batch's pictures affect each other.
    """
    alone = torch.cat([module(one.clone()) for one in pair.split(1)])
    alike = partial(alone.allclose, rtol=1e-6, atol=0.1 * typical_change(*alone), equal_nan=True)
    for layout in torch.channels_last, torch.contiguous_format:
        with suppress(Exception):  # a model can raise anything
            together = module(pair.clone(memory_format=layout))
            if together.shape == alone.shape and (random or alike(together)):
                return layout
    return None


def _transformed(attempt: tuple[Transform, int]) -> Tensor:
    transform, side = attempt
    return transform(Image.new("RGB", (side, side), "grey"))


def _first_that_works(
    module: nn.Module, device: torch.device, tries: Iterable[Any], make: Callable[[Any], Tensor]
) -> tuple[Any, Any]:
    """The first try whose input the module takes, and that input's shape."""
    errors = []
    for attempt in tries:
        try:
            batch = make(attempt)[None].to(device)
            with explained(batch):
                module(batch)
        except InputError as error:
            errors.append(error)
        else:
            return attempt, tuple(batch.shape[1:])
    raise errors[0]


def _normalises(module: nn.Module, shape: tuple[int, ...], device: torch.device) -> bool:
    """Whether it takes pixels on the 0–1 scale, judged by what reaches its first layer."""
    levels = []
    for value in (0.0, 1.0):
        with _FirstLayer() as first:
            module(torch.full((1, *shape), value, device=device))
        levels.append(first.level)
    if None in levels or levels[0] == levels[1]:
        return False
    gain = abs(levels[1] - levels[0])
    if not LEAST_GAIN <= gain <= NORMALISING_GAIN[1]:
        raise InputError(
            f"The module multiplies its input by {gain:.3g} before its first layer, so the scale "
            "that it expects is unclear. Give your `transform`, or `mean` and `std`."
        )
    return gain >= NORMALISING_GAIN[0] or levels[0] < -0.4


class _FirstLayer(TorchDispatchMode):
    """Notes the typical value that enters the first learned layer."""

    level: Any = None

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if self.level is None and (name in _FIRST_LAYERS or "norm" in name):
            self.level = args[_FIRST_LAYERS.get(name, 0)].median().item()
        return func(*args, **kwargs or {})
