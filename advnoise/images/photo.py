"""Reads a photo from any source as a viewer shows it: upright, 8-bit and sRGB."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from PIL import Image, ImageFile

from advnoise.errors import InputError
from advnoise.images import files, limits, read_array, read_file
from advnoise.images.colour import colour_in
from advnoise.images.limits import Damaged, Refusal
from advnoise.images.pillow_internals import is_only_opened
from advnoise.images.read_array import Array
from advnoise.images.stored import Stored, orientation_of


@dataclass(frozen=True)
class Loaded:
    picture: Image.Image
    unconverted: Image.Image | None
    """The pixels as they are stored, if turning or converting them gave another picture."""


Photo = (
    str
    | os.PathLike[str]
    | Image.Image
    | Array
    | bytes
    | bytearray
    | memoryview
    | IO[bytes]
    | Loaded
)


def load_photo(photo: Photo) -> Image.Image:
    """A new RGB image without metadata: first frame, upright, sRGB, transparency on white."""
    return read_photo(photo).picture


def read_photo(photo: Photo) -> Loaded:
    if isinstance(photo, Loaded):
        return photo
    name = _name_of(photo)
    try:
        stored = _read(photo)
        picture = stored.as_seen()
        converted = picture is not stored.image and not stored.is_plain
        if picture is photo or picture.readonly or isinstance(picture, ImageFile.ImageFile):
            picture = picture.copy()
    except InputError:
        raise
    except Refusal as refusal:
        raise InputError(f"{name} {refusal}") from refusal.__cause__
    except Image.DecompressionBombError:
        most = min(limits.MAX_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or limits.MAX_PIXELS))
        raise InputError(f"{name} has over {most / 10**6:g} megapixels.") from None
    except MemoryError:
        raise InputError(f"{name} is too large for the memory that is free.") from None
    except Exception as error:  # each decoder has its own idea of what to raise
        raise InputError(f"{name} {Damaged(str(error).strip())}") from error
    picture.info = {}
    return Loaded(picture, stored.image if converted else None)


def _name_of(photo: Photo) -> str:
    if isinstance(photo, Array):
        return "The array"
    path = photo if isinstance(photo, str | os.PathLike) else getattr(photo, "name", None)
    return f'"{Path(path).name}"' if isinstance(path, str | os.PathLike) else "The picture"


def _read(photo: Any) -> Stored:
    if isinstance(photo, str | os.PathLike):
        return read_file.read(_content_at(files.as_path(photo)))
    if isinstance(photo, bytes | bytearray | memoryview):
        return read_file.read(bytes(photo))
    if isinstance(photo, Image.Image):
        return _read_image(photo)
    if isinstance(photo, Array):
        return read_array.read(photo)
    if hasattr(photo, "read"):
        return read_file.read(_content_of(photo))
    raise InputError(
        "A photo is a path, a PIL image, an array, a tensor, bytes or an open file, "
        f"not {type(photo).__name__}."
    )


def _read_image(image: Image.Image) -> Stored:
    if isinstance(image, ImageFile.ImageFile) and image.fp and is_only_opened(image):
        return read_file.read(_content_of(image.fp))
    limits.check_size(*image.size)
    image.load()
    return Stored(image, orientation_of(image), colour_in(image.info))


def _content_at(path: Path) -> bytes:
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for overlong names
        raise InputError(
            f'"{path}" {"is not a file" if os.path.lexists(path) else "does not exist"}.'
        )
    try:
        limits.check_bytes(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise Refusal(f"cannot be read: {str(error.strerror).lower()}.") from error


def _content_of(file: IO[bytes]) -> bytes:
    """All of an open file, up to just past the limit. One that can seek is left where it was."""
    if isinstance(file, io.TextIOBase):
        raise Refusal('is open as text. Open it with the mode "rb".')
    content = io.BytesIO()
    try:
        position = file.tell() if hasattr(file, "seekable") and file.seekable() else None
        if position is not None:
            file.seek(0)
        while content.tell() <= limits.MAX_BYTES and (block := file.read(2**20)):
            content.write(block)
        if position is not None:
            file.seek(position)
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot be read ({error}).") from error
    return content.getvalue()
