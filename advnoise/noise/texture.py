"""Steering noise to where it is hard to see."""

from torch import Tensor
from torch.nn.functional import avg_pool2d

from advnoise.attacks.batches import PICTURE, length

WINDOW = 11
"""Cells across which texture is measured."""
FLAT, BUSY = 0.035, 0.18
"""The standard deviations of grey that a plain area is taken to have, and past which more texture
hides no more."""
COLOUR = 0.3
"""The share of a step's colour that is kept."""
COARSE, BLOTCH = 0.6, 9
"""The share that is kept of a step's mean grey over this many cells. The eye is keenest at that
size, and for colour most of all, of which none is kept."""
PEAK = 3
"""Times a step's mean size. The eye finds a few strong spots sooner than many faint ones."""


class TextureMask:
    """Turns a step towards texture, grey and fine grain. Its length stays."""

    def __init__(self, pixels: Tensor) -> None:
        grey = pixels.mean(0, keepdim=True)
        deviation = (_mean(grey**2, WINDOW) - _mean(grey, WINDOW) ** 2).clamp(min=0).sqrt()
        weights = (deviation + FLAT).clamp(max=BUSY)
        self._mask = weights / weights.mean()

    def __call__(self, step: Tensor) -> Tensor:
        coarse = _mean(step, BLOTCH)
        fine = step - coarse + COARSE * coarse.mean(-3, keepdim=True)
        bound = PEAK * fine.abs().mean(PICTURE, keepdim=True)
        even = fine.clamp(-bound, bound)
        masked = self._mask * even.mean(-3, keepdim=True).lerp(even, COLOUR)
        return masked * (length(step) / length(masked)).nan_to_num(0, 0)


def _mean(values: Tensor, window: int) -> Tensor:
    for size, padding in ((window, 1), (window // 2, 0)), ((1, window), (0, window // 2)):
        values = avg_pool2d(values, size, 1, padding, count_include_pad=False)
    return values
