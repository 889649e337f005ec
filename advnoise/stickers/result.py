"""A finished sticker: pasting it, and saving it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from advnoise.images import edits, files
from advnoise.images.photo import Photo, load_photo
from advnoise.models.preprocessing import Preprocessing
from advnoise.stickers import printing
from advnoise.stickers.scenes import Placement, seen_width
from advnoise.stickers.score import Score
from advnoise.stickers.settings import ANGLE, SIZE, WIDTH_CM, X, Y, check_name


@dataclass(frozen=True, eq=False)
class Sticker(Score):
    """Its rates were measured on the very pixels that `save` writes."""

    _image: Image.Image = field(repr=False)
    _looks: Sequence[Preprocessing] = field(repr=False)

    @property
    def image(self) -> Image.Image:
        """A copy, in RGBA."""
        return self._image.copy()

    def _repr_png_(self) -> bytes:
        """How a notebook shows it."""
        return edits.encode(self._image, "png")

    def paste(
        self,
        photo: Photo,
        x: float = 0.5,
        y: float = 0.5,
        size: float | None = None,
        angle: float = 0,
    ) -> Image.Image:
        """A new picture. `x` and `y` are the sticker's centre, as shares of the photo."""
        size = self.size if size is None else size
        return pasted(self._image, photo, self._looks, x, y, size, angle)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        width_cm: float = WIDTH_CM.default,
        overwrite: bool = True,
    ) -> Path:
        """Write a transparent PNG, or a PDF page. Either prints `width_cm` wide."""
        check_name(path := files.as_path(path))
        width = WIDTH_CM.checked(width_cm)
        with files.whole_file(path, overwrite) as file:
            if path.suffix.lower() == ".pdf":
                printing.write_pdf(self._image, self, width, file)
            else:
                printing.write_png(self._image, width, file)
        return path


def pasted(
    sticker: Image.Image,
    photo: Photo,
    looks: Sequence[Preprocessing],
    x: float,
    y: float,
    size: float,
    angle: float = 0,
) -> Image.Image:
    x, y, size, angle = X.checked(x), Y.checked(y), SIZE.checked(size), ANGLE.checked(angle)
    picture = load_photo(photo)
    width = max(round(size * seen_width(looks, picture.size)), 1)
    Placement(x * picture.width, y * picture.height, width, angle).stick(sticker, picture)
    return picture
