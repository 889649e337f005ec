"""Files that Pillow alone would not write."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
from PIL import Image

from advnoise import load_photo
from tests.support import CAT, difference

PHOTO = load_photo(CAT).resize((90, 60))
GREY = PHOTO.convert("L")


def encoded(picture, format, **options):
    file = io.BytesIO()
    if format == "heic":
        pillow_heif.from_pillow(picture).save(file, enc_params={"preset": "ultrafast"}, **options)
    else:
        picture.save(file, format, **options)
    return file.getvalue()


def error_of(source, expected):
    """The mean error, in levels."""
    return np.abs(difference(load_photo(source), expected.convert("RGB"))).mean()


def chunk(kind, body=b""):
    return struct.pack(">I4s", len(body), kind) + body + struct.pack(">I", zlib.crc32(kind + body))


def with_chunk(png, extra, last=False):
    place = len(png) - 12 if last else 33
    return png[:place] + extra + png[place:]


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def tiff(values, tags=(), deflate=False):
    """One strip in the array's own byte order. `tags` adds or replaces lists of 32-bit values."""
    order = ">" if values.dtype.byteorder == ">" else "<"
    height, width, channels = np.atleast_3d(values).shape
    strip = zlib.compress(values.tobytes()) if deflate else values.tobytes()
    tags = {
        256: [width],
        257: [height],
        258: [8 * values.itemsize] * channels,
        259: [8 if deflate else 1],
        262: [1 if channels < 3 else 2],
        273: [8],
        277: [channels],
        279: [len(strip)],
        339: [" uif".index(values.dtype.kind)] * channels,
        **dict(tags),
    }
    content, entries = strip, b""
    for tag, numbers in sorted(tags.items()):
        field = numbers[0] if len(numbers) == 1 else 8 + len(content)
        content += struct.pack(f"{order}{len(numbers)}L", *numbers)
        entries += struct.pack(order + "HHLL", tag, 4, len(numbers), field)
    header = (b"MM" if order == ">" else b"II") + struct.pack(order + "HL", 42, 8 + len(content))
    return header + content + struct.pack(order + "H", len(tags)) + entries + bytes(4)


def flat(colour):
    return Image.new("RGB", (32, 32), colour)
