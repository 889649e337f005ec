"""NumPy arrays and torch tensors as pictures."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from PIL import Image

from advnoise.images import limits
from advnoise.images.depth import spread, to_levels
from advnoise.images.limits import Refusal
from advnoise.images.stored import Stored

_CHANNELS = (1, 2, 3, 4)  # fewer than any side may have, so their axis is never in doubt


@runtime_checkable
class Array(Protocol):
    @property
    def shape(self) -> Any: ...

    def __array__(self) -> np.ndarray: ...


def read(array: Array) -> Stored:
    height, width, channels_first = _layout(tuple(array.shape))
    limits.check_size(width, height)
    values = _as_numpy(array)
    if channels_first:
        values = np.moveaxis(values, -3, -1)
    values = values.reshape(height, width, -1)
    levels = values if values.dtype == np.uint8 else to_levels(values, _white_of(values))
    return Stored(Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels))


def _layout(shape: tuple[int, ...]) -> tuple[int, int, bool]:
    match shape[1:] if len(shape) == 4 and shape[0] == 1 else shape:
        case (height, width):
            return height, width, False
        case (height, width, channels) if channels in _CHANNELS:
            return height, width, False
        case (channels, height, width) if channels in _CHANNELS:
            return height, width, True
        case (count, _, _, _):
            raise Refusal(f"is a batch of {count} pictures. Give them one at a time.")
    raise Refusal(
        f"has the shape {shape}. A picture is height × width, with 1 to 4 channels before or after."
    )


def _as_numpy(array: Any) -> np.ndarray:
    if hasattr(array, "detach"):  # a torch tensor: on any device, and NumPy has no bfloat16
        array = array.detach().cpu()
        array = array.float() if array.is_floating_point() else array
    return np.asarray(array)


def _white_of(values: np.ndarray) -> int:
    kind = values.dtype.kind
    if kind not in "buif":
        raise Refusal(f"holds {values.dtype}. Use uint8, uint16, or floats from 0 to 1.")
    least, most = float(values.min()), float(values.max())
    found = f"has {values.dtype} values from {least:.4g} to {most:.4g}"
    if not np.isfinite([least, most]).all():
        raise Refusal("has values that are NaN or infinite.")
    if kind == "f":
        low, _, high = spread(values)
        # Bicubic resizing overshoots a little at edges; normalising moves whole areas.
        if least >= -0.25 and most <= 1.25 and low >= -0.05 and high <= 1.05:
            return 1
        if least >= 0 and most <= 255 and high >= 16:
            return 255
        if least < 0:
            raise Refusal(f"{found}, so it looks normalised. Undo that, and give 0 to 1.")
    elif kind == "b":
        return 1
    elif kind == "u" and values.itemsize == 2:
        if not 0 < most <= 255:  # such values are either nearly black or 8-bit levels
            return 65535
    elif least >= 0 and most <= 255:
        return 255
    raise Refusal(f"{found}, so its scale is ambiguous. Use uint8, or floats from 0 to 1.")
