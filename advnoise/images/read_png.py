"""PNG: Pillow gets the chunks that make the picture, so that no other chunk can stop it."""

import contextlib
import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from advnoise.images import limits
from advnoise.images.colour import Cicp
from advnoise.images.limits import Damaged, Unsupported
from advnoise.images.stored import Stored, decode, orientation_in

SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_CHUNKS = 500_000
_MAX_PROFILE_BYTES = 32_000_000
_HEADER = (b"IHDR", b"PLTE", b"tRNS")
_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_ORIENTATION_TEXTS = (b"XML:com.adobe.xmp", b"Raw profile type exif", b"exif")


def read(data: bytes) -> Stored:
    first: dict[bytes, memoryview] = {}
    texts: dict[bytes, tuple[bytes, memoryview]] = {}
    compressed = bytearray()
    for kind, chunk in _chunks(data):
        if kind == b"IDAT":
            compressed += chunk[8 : 8 + int.from_bytes(chunk[:4])]
        elif kind not in _TEXT:
            first.setdefault(kind, chunk)
        elif (keyword := bytes(chunk[8:40]).partition(b"\0")[0]) in _ORIENTATION_TEXTS:
            texts.setdefault(keyword, (kind, chunk[8:-4]))
    if b"CgBI" in first:
        raise Unsupported("a PNG in Apple's CgBI layout")
    if b"IHDR" not in first:
        raise Damaged

    header = [first[kind] for kind in _HEADER if kind in first]
    pixels = (struct.pack(">I4s", len(compressed), b"IDAT"), compressed, bytes(8), b"IEND")
    image = _decoded(b"".join([SIGNATURE, *header, *pixels]))
    _check_rows(image, first[b"IHDR"], compressed)
    bodies = {kind: first[kind][8:-4] for kind in first.keys() & {b"eXIf", b"cICP", b"iCCP"}}
    info: dict[Any, Any] = {}
    for kind, body in (*texts.values(), (b"eXIf", bodies.get(b"eXIf", b""))):
        info |= _parsed(kind, bytes(body)) if body else {}
    return Stored(image, orientation_in(info), _colour(bodies))


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    view, start, count = memoryview(data), len(SIGNATURE), 0
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IEND":
            return
        limits.check_count(count := count + 1, "chunks", MAX_CHUNKS)
        yield kind, view[start : start + 12 + length]
        start += 12 + length


def _decoded(data: bytes) -> Image.Image:
    image = PngImagePlugin.PngImageFile(io.BytesIO(data))
    keyed = image.tile[0].args == "RGB;16B" and "transparency" in image.info
    decode(image, image.load_read)
    if keyed:
        # The transparent colour has 16 bits, and Pillow keeps the high 8 of each value.
        # Reading the file in the other byte order gives the low 8.
        low = PngImagePlugin.PngImageFile(io.BytesIO(data))
        low.tile = [low.tile[0]._replace(args="RGB;16L")]
        values = np.asarray(image, np.uint16) << 8 | np.asarray(low)
        key = np.array(image.info.pop("transparency"), np.uint16)
        image.putalpha(Image.fromarray((values != key).any(axis=2)))
    return image


def _check_rows(image: Image.Image, header: memoryview, compressed: bytearray) -> None:
    """Where a well-formed stream ends early, Pillow leaves the last rows at zero."""
    last_two = range(image.height - 2, image.height)  # interlacing fills every other row last
    if all(any(image.crop((0, y, image.width, y + 1)).tobytes()) for y in last_two):
        return
    bits = header[16] * _CHANNELS[header[17]]
    missing, stream = image.height * (1 + (image.width * bits + 7) // 8), zlib.decompressobj()
    for start in range(0, len(compressed), 4096):
        missing -= len(stream.decompress(compressed[start : start + 4096], missing))
        if not missing or stream.eof:
            break
    if missing:
        raise Damaged


def _parsed(kind: bytes, body: bytes) -> dict[Any, Any]:
    stream = PngImagePlugin.PngStream(io.BytesIO(body))
    with contextlib.suppress(ValueError, SyntaxError):  # too long, or broken
        stream.call(kind, 0, len(body))
    return stream.im_info


def _colour(bodies: dict[bytes, memoryview]) -> bytes | Cicp | None:
    if len(code_points := bodies.get(b"cICP", b"")) == 4:  # it outranks a profile
        primaries, transfer, _, full_range = code_points
        return Cicp(primaries, transfer, bool(full_range))
    profile = bytes(bodies.get(b"iCCP", b"")).partition(b"\0")[2][1:]
    try:  # Pillow would stop at 1 MB, which profiles with tables exceed
        return zlib.decompressobj().decompress(profile, _MAX_PROFILE_BYTES)
    except zlib.error:
        return None
