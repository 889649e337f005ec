"""Writing files: whole or not at all, and pictures without loss."""

import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from advnoise.errors import InputError

# Run-length coding packs a photo as tightly as PNG's default does, in a third of the time.
LOSSLESS: dict[str, dict[str, Any]] = {
    ".png": {"format": "png", "compress_level": 1, "compress_type": zlib.Z_RLE},
    ".bmp": {"format": "bmp"},
    ".tif": {"format": "tiff"},
    ".tiff": {"format": "tiff"},
}
JPEG_SUFFIXES = (".jpg", ".jpeg")
RESULT_MARK = ".adv"
SUFFIX_OF_FORMAT = {"png": ".png", "jpeg": ".jpg"}


def check_suffix(path: Path, format: str) -> None:
    """Refuse a name under which the verified pixels would not be kept."""
    suffix = path.suffix.lower()
    if suffix not in LOSSLESS and not (suffix in JPEG_SUFFIXES and format == "jpeg"):
        raise InputError(
            f'Cannot save as "{path.name}": only a lossless file keeps the noise. '
            'Use .png, .tif or .bmp; for .jpg, run with the format "jpeg".'
        )


def check_figure_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f'Cannot save a figure as "{path.name}": use .png or .pdf.')


def result_name(photo: Path, format: str) -> str:
    stem = os.fsencode(photo.stem)[:200].decode(errors="ignore")  # names end at 255 bytes
    return f"{stem}{RESULT_MARK}{SUFFIX_OF_FORMAT[format]}"


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path` only once all of it is written."""
    partial = path.with_name(f".advnoise-{secrets.token_hex(6)}.part")
    try:
        file = partial.open("xb")
        try:
            with file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f'Cannot write "{path}": {error.strerror or error}.') from error


def as_path(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser()
