"""Small previews for pages and figures. They are not adversarial: only the saved file is."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

SIDE = 640


def preview_size(size: tuple[int, int]) -> tuple[int, int]:
    factor = min(SIDE / max(size), 1)
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def reduced(picture: Image.Image) -> Image.Image:
    return picture.resize(preview_size(picture.size), Image.Resampling.BILINEAR, reducing_gap=1)


@dataclass(frozen=True)
class Preview:
    before: Image.Image
    noise: np.ndarray
    """Result minus photo in levels. It is sampled: averaging would make it look weaker."""

    @classmethod
    def of(cls, photo: Image.Image, result: Image.Image) -> "Preview":
        size = preview_size(photo.size)
        before, after = (p.resize(size, Image.Resampling.NEAREST) for p in (photo, result))
        return cls(reduced(photo), np.asarray(after, np.int16) - np.asarray(before))

    @property
    def after(self) -> Image.Image:
        return Image.fromarray((np.asarray(self.before) + self.noise).clip(0, 255).astype(np.uint8))

    def magnified(self, factor: float) -> Image.Image:
        """The noise around mid-grey."""
        return Image.fromarray(
            (128 + self.noise * np.float32(factor)).clip(0, 255).astype(np.uint8)
        )

    def fitting_factor(self) -> int:
        """A magnification at which the noise is plain to see and little of it clips."""
        moved = np.abs(self.noise[self.noise != 0])
        return max(round(100 / np.percentile(moved, 98)), 1) if moved.size else 1
