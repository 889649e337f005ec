"""From values of any depth to 256 levels."""

import numpy as np
from PIL import Image
from PIL import TiffImagePlugin as tiff

from advnoise.images.limits import Refusal

_SAMPLES = 1_000_000


def to_levels(values: np.ndarray, white: float) -> np.ndarray:
    scaled = values.astype(np.float32).clip(0, white)
    scaled *= 255 / white
    return np.nan_to_num(scaled, copy=False).round().astype(np.uint8)


def spread(values: np.ndarray) -> tuple[float, float, float]:
    """The 1st, 50th and 99th percentile, so that a few stray pixels decide nothing.

    Zero is black on every scale, and is left out.
    """
    sample = values.flat[:: values.size // _SAMPLES + 1].astype(np.float64)
    sample = sample[np.isfinite(sample) & (sample != 0)]
    if not sample.size:
        return 0, 0, 0
    low, middle, high = np.percentile(sample, (1, 50, 99), method="lower")
    return float(low), float(middle), float(high)


def grey_to_8_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey down; `convert` would clip nearly all of it to white."""
    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    (bits, *_), (number, *_) = tags.get(tiff.BITSPERSAMPLE, (0,)), tags.get(tiff.SAMPLEFORMAT, (0,))
    if image.mode.startswith("I;16"):
        white = 4095 if bits == 12 else 65535
    else:
        if image.mode == "I" and bits == 32 and number != 2:
            values = values.view(np.uint32)  # Pillow has only signed 32-bit integers
        white = _white_of(values)
        white = min(white, 32767) if (bits, number) == (16, 2) else white
    levels = to_levels(values, white)
    white_is_zero = tags.get(tiff.PHOTOMETRIC_INTERPRETATION) == 0  # Pillow turns only 8 bits over
    grey = Image.fromarray(255 - levels if white_is_zero else levels)
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def _white_of(values: np.ndarray) -> int:
    """Floats and 32-bit integers hold data of any scale, and the file does not say which."""
    low, middle, high = spread(values)
    if values.dtype.kind != "f":
        whites = [top for top in (255, 65535, np.iinfo(values.dtype).max) if high <= top]
    elif middle <= 1.25 and high < 16:  # highlights may be far brighter than white
        whites = [1]
    else:
        whites = [top for top in (255, 65535) if top / 16 <= high <= top * 1.25]
    if not whites or low < -0.1 * high:
        raise Refusal(
            f"has values from about {low:.4g} to {high:.4g}, and does not say which are black "
            "and white. Export it as an 8- or 16-bit picture."
        )
    return whites[0]
