"""Convolutions and linear layers whose weights are laid out for oneDNN once, not at every call.

These operators are private to torch. `accelerate` checks the result against the plain model and
goes without them if they fail or differ.
"""

from collections.abc import Callable
from typing import Any

import timm.layers
import torch
from torch import Tensor, nn

from advnoise.models.accelerate import int8
from advnoise.models.accelerate.layers import Call
from advnoise.models.torch_internals import operator

Kernel = Callable[[Tensor], Tensor]
_NOTHING_FUSED: tuple[str, list[float], str] = ("none", [], "")


def available() -> bool:
    on_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return on_x86 and torch.backends.mkldnn.is_available()


def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself; emulated, it is slower than float32."""
    return torch.cpu.get_capabilities()["avx512_bf16"] and operator("has bfloat16")()


def fits(layer: nn.Module) -> bool:
    if type(layer) is nn.Conv2d:
        return layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
    return type(layer) in (nn.Linear, timm.layers.Linear)


class Packed(nn.Module):
    """A frozen layer for inputs of one shape: a kernel forward, and its transpose backward.

    With `in_int8`, the transpose of an ordinary convolution is done in 8 bits.
    """

    def __init__(
        self,
        call: Call,
        forward: torch.dtype,
        backward: torch.dtype,
        output: torch.dtype,
        in_int8: bool = False,
    ) -> None:
        super().__init__()
        layer: Any = call.layer
        weight = layer.weight.detach()
        bias = None if layer.bias is None else layer.bias.detach().to(forward)
        self.dtypes = forward, backward, output
        if isinstance(layer, nn.Linear):
            self.ahead = _linear(weight.to(forward), bias, call.input)
            self.back = _linear(weight.T.to(backward), None, call.output)
        else:
            geometry = layer.padding, layer.stride, layer.dilation, layer.groups
            self.ahead = _convolution(weight.to(forward), bias, call.input, *geometry)
            self.back = _transposed(weight.to(backward), call, in_int8, *geometry)

    def forward(self, batch: Tensor) -> Tensor:
        return _Apply.apply(batch, self)


class _Apply(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, batch: Tensor, layer: Packed) -> Tensor:
        context.layer = layer
        return layer.ahead(batch.to(layer.dtypes[0])).to(layer.dtypes[2])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.back(gradient.to(context.layer.dtypes[1])), None


def _channels_last(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=torch.channels_last)


def _linear(weight: Tensor, bias: Tensor | None, example: Tensor) -> Kernel:
    packed = operator("pack linear")(weight.contiguous(), example[..., 0].numel())
    run = operator("linear")
    return lambda batch: run(batch.contiguous(), packed, bias, *_NOTHING_FUSED)


def _convolution(weight: Tensor, bias: Tensor | None, example: Tensor, *geometry: Any) -> Kernel:
    packed = operator("pack convolution")(_channels_last(weight), *geometry, example.shape)
    run = operator("convolution")
    return lambda batch: run(_channels_last(batch), packed, bias, *geometry, *_NOTHING_FUSED)


def _transposed(
    weight: Tensor, call: Call, in_int8: bool, padding: Any, stride: Any, dilation: Any, groups: int
) -> Kernel:
    reach = [d * (k - 1) for d, k in zip(dilation, weight.shape[2:], strict=True)]
    if stride == (1, 1):
        # The transpose is then a convolution with the kernel flipped, and those run faster.
        flipped = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1).flip(2, 3)
        border = [r - p for r, p in zip(reach, padding, strict=True)]
        if in_int8 and groups == 1:
            return int8.convolution(flipped, call.output, border, dilation)
        return _convolution(flipped, None, call.output, border, stride, dilation, groups)
    if weight.shape[1] == 3 and groups == 1 and dilation == (1, 1) and stride[0] == stride[1]:
        return _transposed_to_rgb(weight, call, padding, stride[0])
    extra = [(call.input.shape[2 + i] + 2 * padding[i] - reach[i] - 1) % stride[i] for i in (0, 1)]
    geometry = padding, extra, stride, dilation, groups
    packed = operator("pack transposed")(_channels_last(weight), *geometry, call.output.shape)
    run = operator("transposed")
    return lambda batch: run(_channels_last(batch), packed, None, *geometry, *_NOTHING_FUSED)


def _transposed_to_rgb(weight: Tensor, call: Call, padding: Any, stride: int) -> Kernel:
    """Three channels leave the vector units idle, so each phase of the stride gets three."""
    rows, columns = weight.shape[2:]
    padded = nn.functional.pad(weight, (0, -columns % stride, 0, -rows % stride))
    phases = nn.functional.pixel_unshuffle(padded, stride).transpose(0, 1).flip(2, 3)
    border = [side - 1 for side in phases.shape[2:]]
    convolve = _convolution(phases, None, call.output, border, (1, 1), (1, 1), 1)
    (top, left), (height, width) = padding, call.input.shape[2:]

    def run(batch: Tensor) -> Tensor:
        full = nn.functional.pixel_shuffle(convolve(batch).contiguous(), stride)
        right, bottom = width + left - full.shape[3], height + top - full.shape[2]
        return nn.functional.pad(full, (-left, right, -top, bottom))

    return run
