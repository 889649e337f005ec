"""Where noise is hard to see: in texture, not in a sky or on a wall."""

from torch import Tensor
from torch.nn.functional import avg_pool2d, max_pool2d

WINDOW = 5
"""Cells across which texture is measured."""
FLAT, BUSY = 0.004, 0.06
"""The standard deviations of grey that a plain area is taken to have, and past which more texture
hides no more."""
POWER = 1.0
ERODE = 3


def cover(pixels: Tensor) -> Tensor:
    """For each cell, a factor on steps that puts noise where texture hides it. Their mean is 1."""
    grey = pixels.mean(0, keepdim=True)
    mean, square = (
        avg_pool2d(values, WINDOW, 1, WINDOW // 2, count_include_pad=False)
        for values in (grey, grey**2)
    )
    deviation = (square - mean**2).clamp(min=0).sqrt()
    # An edge would lend its contrast to the plain area beside it.
    deviation = -max_pool2d(-deviation, ERODE, 1, ERODE // 2)
    weights = (deviation + FLAT).clamp(max=BUSY) ** POWER
    return weights / weights.mean()
