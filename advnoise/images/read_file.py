"""Decoding a file's bytes with Pillow or pillow-heif. Truncated files are refused."""

import io
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image, ImageFile
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.WebPImagePlugin import WebPImageFile

from advnoise.images import limits, truncation
from advnoise.images.colour import colour_in
from advnoise.images.limits import Refusal, Unsupported
from advnoise.images.pillow_internals import Png, accepts, load_strictly
from advnoise.images.stored import Stored, orientation_of
from advnoise.images.tiff import Tiff

_LACKING = re.compile("unsupported|unknown (pixel|raw)|cannot handle|plugin|not implemented", re.I)
"""Matches the decoders' errors for a valid file that uses a feature they do not support."""


def read(data: bytes) -> Stored:
    limits.check_bytes(len(data))
    try:
        if pillow_heif.get_file_mimetype(data) or accepts(AvifImageFile, data):
            return _heif(data)
        for kind, finish in _KINDS.items():
            if accepts(kind, data):
                return finish(_opened(kind, data), data)
    except (OSError, ValueError, SyntaxError, RuntimeError) as error:
        if _LACKING.search(cause := " ".join(str(error).split())):
            raise Unsupported(f"a rare kind of picture ({cause})") from error
        raise
    raise Refusal(
        "is not a picture that can be read. Use JPEG, PNG, WebP, AVIF, HEIC, GIF, BMP or TIFF."
    )


def _opened[File: ImageFile.ImageFile](kind: type[File], data: bytes) -> File:
    """`Image.open` would drop the cause of a failure, and warn of large photos."""
    image = kind(io.BytesIO(data))
    limits.check_size(*image.size)
    return image


def _plain(image: ImageFile.ImageFile, _: bytes) -> Stored:
    load_strictly(image)
    return Stored(image, orientation_of(image), colour_in(image.info))


def _jpeg(header: JpegImageFile, data: bytes) -> Stored:
    return Stored(truncation.jpeg(header, data), orientation_of(header), colour_in(header.info))


def _png(image: Png, data: bytes) -> Stored:
    truncation.load_png(image)
    # A transparent colour may have 16 bits, of which Pillow's pixels keep the high 8.
    if "transparency" in image.info and (low := _opened(Png, data)).turn_to_low_bytes():
        values = np.asarray(image, np.uint16) << 8 | np.asarray(low)
        image.putalpha(Image.fromarray((values != image.info.pop("transparency")).any(axis=2)))
    return Stored(image, orientation_of(image), colour_in(image.info))


def _tiff(image: Tiff, data: bytes) -> Stored:
    image.check(len(data))
    load_strictly(image)
    image.mend_palette()
    return Stored(image, colour=colour_in(image.info))  # Pillow has turned it upright


def _heif(data: bytes) -> Stored:
    """Read HEIF or AVIF. For AVIF, libheif gives the colour space and Pillow decodes the pixels."""
    truncation.check_heif_length(data)
    # The container holds the orientation, and libavif would refuse a file for a broken EXIF item.
    data = re.sub(rb"(?s)(infe\x02.{5}\0\0)Exif", rb"\1skip", data)
    heif = pillow_heif.open_heif(io.BytesIO(data))
    if not len(heif):
        raise Unsupported("a HEIF file without a still picture in HEVC or AV1")
    limits.check_size(*heif.size)
    colour, (width, height) = colour_in(heif.info), heif.size
    if not re.search(b"avi[fs]", data[:48]):
        pixels = heif.data  # decoding may change the size, and turns it upright
        image = Image.frombytes(heif.mode, heif.size, pixels, "raw", heif.mode, heif.stride)
        if "tiling" in heif.info:
            truncation.check_heif_tiles(image)
        return Stored(image, colour=colour)
    # Pillow caps the AV1 decoder at half of MAX_IMAGE_PIXELS, a global that we must not change.
    if (most := Image.MAX_IMAGE_PIXELS) and width * height > most / 2 and "tiling" not in heif.info:
        raise Unsupported(f"an AVIF of over {most / 2e6:.1f} megapixels in one tile")
    load_strictly(avif := _opened(AvifImageFile, data))
    avif.info.pop("xmp", None)
    return Stored(avif, orientation_of(avif), colour)


_KINDS: dict[type[ImageFile.ImageFile], Callable[[Any, bytes], Stored]] = {
    JpegImageFile: _jpeg,
    Png: _png,
    Tiff: _tiff,
    **dict.fromkeys((WebPImageFile, GifImageFile, BmpImageFile), _plain),
}
