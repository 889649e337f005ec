"""Arithmetic on N × C × H × W. A number for each picture is N × 1 × 1 × 1, so it broadcasts."""

import torch
from torch import Tensor

PICTURE = -3, -2, -1
"""The dimensions of one picture."""


def each(values: Tensor) -> Tensor:
    return values.view(-1, 1, 1, 1)


def dot(one: Tensor, other: Tensor) -> Tensor:
    return (one * other).sum(PICTURE, keepdim=True)


def length(batch: Tensor) -> Tensor:
    return torch.linalg.vector_norm(batch, dim=PICTURE, keepdim=True)


def unit(batch: Tensor) -> Tensor:
    """Each picture at length 1, even if its squares would underflow. Zero stays zero."""
    batch = batch / batch.abs().amax(PICTURE, keepdim=True).clamp_(min=1e-37)
    return batch.div_(length(batch).clamp_(min=1))


def known_empty(mask: Tensor) -> bool:
    """For skipping work that no picture needs. A GPU is not asked, since it would have to stop."""
    return mask.is_cpu and not mask.any()
