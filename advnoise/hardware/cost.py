"""How much a model's pass costs, by counting and never by timing."""

import math
from collections.abc import Sequence

from torch import nn

LIGHT_PARAMETERS, LIGHT_PIXELS = 2_000_000, 64 * 64


def is_light(module: nn.Module, shape: Sequence[int]) -> bool:
    """Whether a pass costs so little that Python's overhead counts, unless batches are wide."""
    parameters = (weight.numel() for weight in module.parameters())
    return math.prod(shape[-2:]) <= LIGHT_PIXELS and sum(parameters) <= LIGHT_PARAMETERS
