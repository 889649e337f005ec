"""ReLU smoothing: the derivative is replaced by a sigmoid, and the output stays as it is.

A ReLU's derivative flips whenever its input crosses zero, so a gradient holds only for a tiny
step. A smoothed one averages over the neighbourhood that the next step will reach.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

type Smoothing = float | Tensor

# Models are shared between threads, so a run's setting cannot live on the model.
_setting: ContextVar[tuple[Smoothing, bool]] = ContextVar("smoothing", default=(0.0, False))

SPARSE = 0.35
"""A layer with a smaller share of active units gets less, or the others would drown them out."""


@contextmanager
def smoothed(smoothing: Smoothing, graded: bool = False) -> Iterator[None]:
    """Passes begun here spread each ReLU's kink over this share of its input's deviation.

    If `graded`, each layer's share is multiplied by its `factor`, and lowered if it is sparse.
    """
    token = _setting.set((_number(smoothing), graded))
    try:
        yield
    finally:
        _setting.reset(token)


def current_smoothing() -> Smoothing:
    return _setting.get()[0]


def is_smoothing() -> bool:
    smoothing = current_smoothing()
    return isinstance(smoothing, Tensor) or smoothing > 0


class SmoothReLU(nn.Module):
    factor = 1.0

    def forward(self, batch: Tensor) -> Tensor:
        smoothing, graded = _setting.get()
        if not (is_smoothing() and batch.requires_grad):
            return batch.relu()
        sample = _sampled(batch.detach())
        width = smoothing * _number(sample.std(correction=0))
        if graded:
            enough = SPARSE * len(sample)
            width *= self.factor / enough * _number(sample.gt(0).sum().clamp(max=enough))
        return _SigmoidBackward.apply(batch, width)


def _number(scalar: float | Tensor) -> Any:
    """The CPU's fused backward pass takes a float. A GPU would have to stop to give one."""
    return float(scalar) if isinstance(scalar, Tensor) and scalar.is_cpu else scalar


def _sampled(batch: Tensor) -> Tensor:
    in_memory_order = batch.movedim(1, -1) if batch.stride(1) == 1 else batch
    return in_memory_order.flatten()[:: 101 if batch.numel() > 10_000 else 1].contiguous()


class _SigmoidBackward(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, batch: Tensor, width: float | Tensor) -> Tensor:
        context.save_for_backward(batch)
        context.sharpness = 1 / (width + 1e-12)
        return batch.relu()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (batch,) = context.saved_tensors
        if isinstance(context.sharpness, Tensor):
            return (batch * context.sharpness).sigmoid_().mul_(gradient), None
        return torch.ops.aten.softplus_backward(gradient, batch, context.sharpness, 20), None
