"""Steering noise to where it is hard to see."""

from torch import Tensor
from torch.nn.functional import avg_pool2d

WINDOW = 21
"""Cells across which texture is measured."""
FLAT, BUSY = 0.012, 0.2
"""The standard deviations of grey that a plain area is taken to have, and past which more texture
hides no more."""
COLOUR = 0.3
"""The share of a step's colour that is kept."""
PEAK = 2
"""Times a step's mean size. The eye finds a few strong spots sooner than many faint ones."""


class Hiding:
    """Reshapes a step: towards texture, away from skies and walls, and towards grey."""

    def __init__(self, pixels: Tensor) -> None:
        grey = pixels.mean(0, keepdim=True)
        deviation = (_mean(grey**2, WINDOW) - _mean(grey, WINDOW) ** 2).clamp(min=0).sqrt()
        weights = (deviation + FLAT).clamp(max=BUSY)
        self._cover = weights / weights.mean()

    def __call__(self, step: Tensor) -> Tensor:
        bound = PEAK * step.abs().mean().item()
        step = step.clamp(-bound, bound)
        return self._cover * step.mean(0, keepdim=True).lerp(step, COLOUR)


def _mean(values: Tensor, window: int) -> Tensor:
    for size, padding in ((window, 1), (window // 2, 0)), ((1, window), (0, window // 2)):
        values = avg_pool2d(values, size, 1, padding, count_include_pad=False)
    return values
