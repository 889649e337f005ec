"""Backward passes that go around what hides a gradient: BPDA (Athalye et al. 2018).

The forward pass keeps its values. Torch's functions are intercepted, so this works however the
model is divided into layers.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from advnoise.attacks.raw_scores import WEIGHTED, RawScores
from advnoise.attacks.smoothing import SmoothReLU, current_smoothing, is_smoothing

RELUS = {functional.relu, torch.relu, Tensor.relu}
STAIRS = {
    getattr(owner, name)
    for owner in (torch, Tensor)
    for name in ("round", "floor", "ceil", "trunc", "sign")
}
KINKS = {*RELUS, *STAIRS, functional.max_pool2d}
LEAVING_TORCH = {Tensor.numpy, Tensor.__array__}


def straight_through(value: Tensor, route: Tensor) -> Tensor:
    """`value`, with the gradient of `route`."""
    return value.detach() + (route - route.detach())


class CustomBackward(torch.autograd.Function):
    """`apply(value, source, backward)` is `value`. Its gradient goes to `source` by `backward`."""

    @staticmethod
    def forward(context: Any, value: Tensor, source: Tensor, backward: Callable) -> Tensor:
        context.carry_back = backward
        return value.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, None]:
        return None, context.carry_back(gradient), None


def _soft_max_pool(pooled: Tensor, batch: Tensor, side: int) -> Tensor:
    """Each window's gradient is shared among the values that are near its largest."""
    batch = batch[..., : pooled.shape[2] * side, : pooled.shape[3] * side]
    with torch.no_grad():
        temperature = current_smoothing() * batch.std(correction=0) + 1e-12
        behind = batch - functional.interpolate(pooled, scale_factor=side)
        weights = behind.div_(temperature).clamp_(min=-20).exp_()
        total = functional.avg_pool2d(weights, side)
    return straight_through(pooled, functional.avg_pool2d(weights * batch, side) / total)


def _tile_side(
    batch: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    **rest: Any,
) -> int | None:
    """The side of a max pool's windows, if they are squares that tile the input."""
    sides = set(np.append(kernel_size, stride or kernel_size).tolist())
    plain = not np.any(padding) and np.max(dilation) == 1 and not any(rest.values())
    return sides.pop() if batch.ndim == 4 and plain and len(sides) == 1 else None


class SmoothKinks(TorchFunctionMode):
    """Rounding passes its gradient on, and ReLUs and max pools get a smoothed derivative."""

    def __init__(self) -> None:
        super().__init__()
        self.relu = SmoothReLU().forward

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func not in KINKS or not (torch.is_grad_enabled() and args and args[0].requires_grad):
            return func(*args, **kwargs)
        batch = args[0]
        if func in RELUS:
            return (
                batch.copy_(self.relu(batch.clone())) if kwargs.get("inplace") else self.relu(batch)
            )
        if func in STAIRS:
            return straight_through(func(*args, **kwargs), batch)
        if is_smoothing() and len(args) <= 5 and (side := _tile_side(*args, **kwargs)):
            return _soft_max_pool(func(batch.detach(), *args[1:], **kwargs), batch, side)
        return func(*args, **kwargs)


class Bypass(SmoothKinks):
    """The gradient runs through the weighted layers, and around whatever cuts it.

    What comes before the first layer, such as JPEG, and after the last, such as an argmax, counts
    as the identity. So does a step without gradients between two layers.
    """

    def __init__(self, classes: int) -> None:
        super().__init__()
        self._classes = classes
        self._followed: dict[torch.Size, Tensor] = {}
        """The latest tensor of each shape that has a gradient, and the latest of all last."""

    def run(self, module: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        self._followed[inputs.shape] = inputs
        with self, RawScores(self._classes) as raw:
            logits = module(inputs.detach().clone())
        scores = raw.mean(len(logits))
        return logits if scores is None else straight_through(logits, scores)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in LEAVING_TORCH:
            return func(args[0].detach(), *args[1:], **kwargs or {})
        with torch.enable_grad():  # the model may have turned it off
            is_layer = args and (func in WEIGHTED or func in RELUS)
            if is_layer and not args[0].requires_grad:
                route = self._shaped_like(args[0])
                args = args if route is None else (straight_through(args[0], route), *args[1:])
            output = super().__torch_function__(func, types, args, kwargs)
        if isinstance(output, Tensor) and output.grad_fn and output.ndim > 1:
            self._followed.pop(output.shape, None)
            self._followed[output.shape] = output
        return output

    def _shaped_like(self, seen: Tensor) -> Tensor | None:
        latest = self._followed.get(seen.shape, next(reversed(self._followed.values())))
        if seen.numel() == latest.numel():
            return latest.reshape(seen.shape)
        if latest.ndim != 4 or len(seen) != len(latest):
            return None
        if seen.ndim == 4:
            latest = latest if seen.shape[1] == latest.shape[1] else latest.mean(1, keepdim=True)
            return functional.interpolate(latest, seen.shape[2:], mode="area").expand_as(seen)
        side = math.isqrt(seen[0].numel() // latest.shape[1])  # it may be pooled, and flattened
        pooled = functional.adaptive_avg_pool2d(latest, side)
        return pooled.reshape(seen.shape) if pooled.numel() == seen.numel() else None
