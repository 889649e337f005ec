"""A faster copy of a model, used for gradients only.

What is applied depends on the model's layers and the processor's features, never on a timing,
so that the same run gives the same file every time.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from advnoise.attacks.smoothing import smoothed
from advnoise.hardware.devices import trying_gradients
from advnoise.models.accelerate import onednn
from advnoise.models.accelerate.layers import Call, duplicate, fold_batch_norms, swap, trace
from advnoise.models.accelerate.smoothing import grade, smoothable

WORTH_PACKING, WORTH_NARROWING = 1e6, 1e7
"""Multiplications per layer, on average, below which the overhead outweighs the gain: of packed
weights, and of numbers narrower than float32."""


class ChannelsLast(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, batch: Tensor) -> Tensor:
        return self.module(batch.contiguous(memory_format=torch.channels_last)).float()


class Detached(nn.Module):
    """For a model that autograd cannot follow. Its gradient is zero."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, batch: Tensor) -> Tensor:
        return self.module(batch.detach())


def has_gradients(module: nn.Module, sample: Tensor) -> bool:
    """False for a model with a step outside torch, such as NumPy or a codec."""
    with trying_gradients():
        _behaviour(module, sample)
        return True
    return False


def accelerate(module: nn.Module, sample: Tensor) -> nn.Module:
    """The fastest rewrite that agrees with `module` on `sample`, or else the module itself."""
    rewrites: list[Callable[[nn.Module, Tensor], nn.Module]] = [portable]
    if sample.device.type == "cpu" and onednn.available():
        rewrites[:0] = packed, partial(packed, narrow=False)
    expected = None
    for rewrite in rewrites:
        try:
            expected = expected or _behaviour(module, sample)
            fast = rewrite(duplicate(module), sample)
            if _agree(expected, _behaviour(fast, sample)):
                return fast
        except Exception:  # a model can be anything; one that defeats a rewrite runs without it
            continue
    return module


def portable(module: nn.Module, sample: Tensor) -> nn.Module:
    """Fold batch norms into convolutions and make ReLUs smoothable, with public torch only."""
    fold_batch_norms(module, trace(module, sample))
    swap(module, smoothable)
    grade(module)
    return module


def packed(module: nn.Module, sample: Tensor, narrow: bool = True) -> nn.Module:
    """Also pack the weights for oneDNN once.

    With `narrow`, it works in bfloat16 or, on a processor without that, goes backward in 8 bits.
    """
    *inner, whole = trace(portable(module, sample), sample)
    calls = [call for call in inner if onednn.fits(call.layer)]
    work = sum(map(_multiplications, calls)) / max(len(calls), 1)
    if work < WORTH_PACKING:
        return module
    narrow &= work >= WORTH_NARROWING
    dtype = torch.bfloat16 if narrow and onednn.has_bfloat16() else torch.float32
    layers = {call.layer: call for call in calls}
    # bfloat16 cannot tell bright levels apart, nor logits within 0.1: both ends stay float32.
    first = calls[0].layer
    last = calls[-1].layer if calls[-1].output.numel() <= whole.output.numel() else None
    replacements = {
        layer: onednn.Packed(
            call,
            forward=torch.float32 if layer in (first, last) else dtype,
            backward=dtype,
            output=torch.float32 if layer is last else dtype,
            in_int8=narrow and dtype == torch.float32,
        )
        for layer, call in layers.items()
    }
    swap(module, replacements.get)
    return ChannelsLast(module.to(dtype))


def _multiplications(call: Call) -> int:
    weight = call.layer.get_parameter("weight")
    return call.output.numel() * weight[0].numel()


def _behaviour(module: nn.Module, sample: Tensor) -> tuple[Tensor, Tensor]:
    with torch.enable_grad(), smoothed(0):  # it may be called within a smoothed pass
        sample = sample.clone().requires_grad_()
        logits = module(sample.clone())[0]
        (gradient,) = torch.autograd.grad(logits[0] - logits[-1], sample)
    return logits.detach(), gradient.flatten()


def _agree(expected: tuple[Tensor, Tensor], found: tuple[Tensor, Tensor]) -> bool:
    close = (expected[0] - found[0]).std() <= 0.15 * expected[0].std()
    return bool(close and (expected[1] - found[1]).norm() <= 0.85 * expected[1].norm())
