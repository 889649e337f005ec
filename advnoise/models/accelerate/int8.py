"""A convolution in 8-bit integers: twice float32's speed with AVX2, and more with VNNI.

It is exact enough for a gradient's direction. A forward pass is not done so, since its rounding
would drown the noise. These operators are private to torch, as those in `onednn` are.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from advnoise.models.torch_internals import operator

ZERO = 128
"""The input is unsigned. Told of its zero, oneDNN would sum the weights again at every call, so
the border and the bias that make up for it are made here."""
MOST_WEIGHT = 63
"""AVX2 adds two products in 16 bits, which leaves a weight 7."""


def convolution(
    weight: Tensor, example: Tensor, padding: Sequence[int], dilation: Sequence[int]
) -> Callable[[Tensor], Tensor]:
    """From float32 to float32, with a stride of 1."""
    steps = weight.abs().amax((1, 2, 3)).clamp(min=1e-30) / MOST_WEIGHT
    levels = (weight / steps.view(-1, 1, 1, 1)).round()
    bias, zeros = -ZERO * levels.sum((1, 2, 3)) * steps, torch.zeros(len(steps), dtype=torch.long)
    (top, left), geometry = padding, ([1, 1], [0, 0], dilation, 1)
    shape = [*example.shape[:2], example.shape[2] + 2 * top, example.shape[3] + 2 * left]
    packed = operator("pack int8")(levels.to(torch.int8), steps, 1.0, 0, *geometry, shape)
    convolve, middle = operator("int8 convolution"), torch.tensor(ZERO + 0.5)

    def run(batch: Tensor) -> Tensor:
        values = batch.movedim(1, -1).contiguous()
        least, most = values.aminmax()
        step = max(1e-30, -least.item(), most.item()) / (ZERO - 1)
        rounded = middle.add(values, alpha=1 / step).to(torch.uint8)
        if top or left:
            rounded = pad(rounded, (0, 0, left, left, top, top), value=ZERO)
        operands = rounded.movedim(-1, 1), step, 0, packed, steps, zeros, bias * step
        return convolve(*operands, *geometry, 1.0, 0, torch.float32, "none", [], "")

    return run
