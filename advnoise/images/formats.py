"""The formats that a result is verified in, and the files that hold it."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from advnoise.errors import InputError
from advnoise.images.edits import JPEG_MAX_SIDE, Edit, decode, encode

Encoder = Mapping[str, Any]
"""Arguments for Pillow's `save`."""

# Run-length coding packs a photo as tightly as PNG's default does, in a third of the time.
PNG: Encoder = {"format": "png", "compress_level": 1, "compress_type": zlib.Z_RLE}
JPEG: Encoder = {"format": "jpeg", "quality": 95, "subsampling": "4:4:4"}
LOSSLESS: dict[str, Encoder] = {
    ".png": PNG,
    ".bmp": {"format": "bmp"},
    ".tif": {"format": "tiff"},
    ".tiff": {"format": "tiff"},
}


@dataclass(frozen=True)
class Format:
    encoders: Mapping[str, Encoder]
    """By suffix, the usual one first."""
    edits: tuple[Edit, ...] = ()
    """What writing the file and reading it again does to a picture."""

    @property
    def suffix(self) -> str:
        return next(iter(self.encoders))

    def check_name(self, path: Path) -> None:
        """Refuse a name under which the verified pixels would not be kept."""
        if path.suffix.lower() not in {*LOSSLESS, *self.encoders}:
            raise InputError(
                f'Cannot save as "{path.name}": only a lossless file keeps the noise. '
                'Use .png, .tif or .bmp; for .jpg, run with the format "jpeg".'
            )


def _as_jpeg_file(picture: Image.Image) -> Image.Image:
    if max(picture.size) > JPEG_MAX_SIDE:
        raise InputError(f"JPEG holds {JPEG_MAX_SIDE} pixels a side at most. Use PNG.")
    return decode(encode(picture, **JPEG))


FORMATS = {
    "png": Format(LOSSLESS),
    "jpeg": Format({".jpg": JPEG, ".jpeg": JPEG}, (_as_jpeg_file,)),
}


def format_of(path: Path) -> str:
    """The format that a file's name asks for."""
    suffix = path.suffix.lower()
    return next((name for name, format in FORMATS.items() if suffix in format.encoders), "png")
