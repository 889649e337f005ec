"""Backward passes that go around what hides a gradient: BPDA (Athalye et al. 2018).

The forward pass keeps its values. Torch's functions are intercepted, so this works however the
model is divided into layers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from advnoise.models.accelerate.smoothing import SoftReLU, current_softness

RELUS = {functional.relu, torch.relu, Tensor.relu}
STAIRS = {
    getattr(owner, name)
    for owner in (torch, Tensor)
    for name in ("round", "floor", "ceil", "trunc", "sign")
}
KINKS = {*RELUS, *STAIRS, functional.max_pool2d}
WEIGHTED = {functional.conv2d, functional.linear}


def straight_through(value: Tensor, route: Tensor) -> Tensor:
    """`value`, with the gradient of `route`."""
    return value.detach() + (route - route.detach())


def _soft_max_pool(pooled: Tensor, batch: Tensor, side: int) -> Tensor:
    """Each window's gradient is shared among the values that are near its largest."""
    batch = batch[..., : pooled.shape[2] * side, : pooled.shape[3] * side]
    with torch.no_grad():
        temperature = current_softness() * batch.std(correction=0) + 1e-12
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


class Smoothed(TorchFunctionMode):
    """Rounding passes its gradient on, and ReLUs and max pools get a softened derivative."""

    def __init__(self) -> None:
        super().__init__()
        self.relu = SoftReLU().forward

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
        if current_softness() and len(args) <= 5 and (side := _tile_side(*args, **kwargs)):
            return _soft_max_pool(func(batch.detach(), *args[1:], **kwargs), batch, side)
        return func(*args, **kwargs)


class Bypass(Smoothed):
    """The gradient runs from the last weighted layer to the first, and from there to the input.

    What comes before the first, such as JPEG, and after the last, such as an argmax, counts as
    the identity.
    """

    def __init__(self) -> None:
        super().__init__()
        self.outputs: list[Tensor] = []

    def run(self, module: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        self.inputs = inputs
        with self:
            logits = module(inputs.detach().clone())
        alike = [output for output in self.outputs if output.shape == logits.shape]
        return straight_through(logits, torch.stack(alike).mean(0)) if alike else logits

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        with torch.enable_grad():  # the model may have turned it off
            if func not in WEIGHTED or not args:
                return super().__torch_function__(func, types, args, kwargs)
            first, *rest = args
            if not first.requires_grad and (route := self._shaped_like(first)) is not None:
                first = straight_through(first, route)
            output = func(first, *rest, **(kwargs or {}))
        if func is functional.linear:
            self.outputs.append(output)
        return output

    def _shaped_like(self, seen: Tensor) -> Tensor | None:
        inputs = self.inputs
        if seen.ndim == 4 and len(seen) == len(inputs):
            if seen.shape[1] != inputs.shape[1]:
                inputs = inputs.mean(1, keepdim=True)
            return functional.interpolate(inputs, seen.shape[2:]).expand_as(seen)
        return inputs.reshape(seen.shape) if seen.numel() == inputs.numel() else None
