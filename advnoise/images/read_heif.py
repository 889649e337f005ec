"""HEIC and AVIF, which share a container."""

import io
import math
import re
import struct
from collections.abc import Iterator

import pillow_heif
from PIL import AvifImagePlugin, Image

from advnoise.images import limits
from advnoise.images.colour import colour_in
from advnoise.images.limits import Damaged, Refusal, Unsupported
from advnoise.images.stored import Stored, decode, orientation_in

_HEVC_ITEM = re.compile(rb"infe\x02...(..)\0\0hvc1", re.DOTALL)


def accepts(data: bytes) -> bool:
    return _is_avif(data) or pillow_heif.is_supported(data[:12])


def read(data: bytes) -> Stored:
    meta = _boxes(data, slice(0, len(data)), until=b"meta").get(b"meta")
    inside = _boxes(data, slice(meta.start + 4, meta.stop)) if meta else {}
    items = inside.get(b"iinf", slice(0, 0))
    if b"iloc" in inside:
        _check_present(data, inside[b"iloc"], items)
    # The container holds the orientation, and libavif would refuse a file for a broken EXIF item.
    data = data[: items.start] + data[items].replace(b"Exif", b"skip") + data[items.stop :]
    try:
        return _decoded(data)
    except (ValueError, SyntaxError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        if "security limit" in cause.lower():
            raise Refusal(f"is past a limit of the HEIF decoder ({cause}).") from error
        if any(word in cause.lower() for word in ("unsupported", "plugin", "not implemented")):
            raise Unsupported(f"a kind of HEIF or AVIF that the decoder lacks ({cause})") from error
        raise


def _decoded(data: bytes) -> Stored:
    # Pillow does not tell an AVIF's code points. libheif does, though it has no AV1 decoder.
    heif = pillow_heif.open_heif(io.BytesIO(data))
    if not len(heif):
        raise Unsupported("a HEIF file without a still picture in HEVC or AV1")
    limits.check_size(*heif.size)
    if grid := heif.info.get("tiling"):
        count = grid["num_columns"] * grid["num_rows"]
        limits.check_tiles(count, grid["tile_width"] * grid["tile_height"])
    colour = colour_in(heif.info)
    if _is_avif(data):
        # Pillow gives the AV1 decoder this share of its own limit, which is the program's to set.
        most = (Image.MAX_IMAGE_PIXELS or math.inf) / 2
        if not grid and math.prod(heif.size) > most:
            raise Unsupported(f"an AVIF of over {most / 1e6:.1f} megapixels in one tile")
        image = AvifImagePlugin.AvifImageFile(io.BytesIO(data))
        decode(image)
        return Stored(image, orientation_in({"exif": image.info.get("exif")}), colour)
    pixels = heif.data  # decoding may change the size
    return Stored(
        Image.frombytes(heif.mode, heif.size, pixels, "raw", heif.mode, heif.stride), 1, colour
    )


def _is_avif(data: bytes) -> bool:
    brands = data[8 : min(int.from_bytes(data[:4]), 256)]
    return data[4:8] == b"ftyp" and (b"avif" in brands or b"avis" in brands)


def _boxes(data: bytes, span: slice, until: bytes | None = None) -> dict[bytes, slice]:
    """Where the content of each box is."""
    found: dict[bytes, slice] = {}
    start, count = span.start, 0
    while start + 8 <= span.stop and until not in found:
        limits.check_count(count := count + 1, "boxes")
        (size, kind), header = struct.unpack_from(">I4s", data, start), 8
        if size == 1:
            size, header = int.from_bytes(data[start + 8 : start + 16]), 16
        end = start + size if size else span.stop
        if not start + header <= end <= span.stop:
            raise Damaged
        found[kind], start = slice(start + header, end), end
    return found


def _check_present(data: bytes, locations: slice, items: slice) -> None:
    """libheif paints the tiles green that it cannot decode, and does not say so."""
    total, tiles = 0, set(map(int.from_bytes, _HEVC_ITEM.findall(data[items])))
    for item, start, length in _extents(data[locations]):
        if start + max(length, 1) > len(data):
            raise Damaged
        if item in tiles and data.startswith(bytes(8), start):  # an unfinished download
            raise Damaged
        limits.check_count(total := total + length, "bytes in its items", 2 * limits.MAX_BYTES)


def _extents(box: bytes) -> Iterator[tuple[int, int, int]]:
    """The item, start and length of each piece that an `iloc` box (ISO 14496-12) names."""
    file = io.BytesIO(box)

    def number(size: int) -> int:
        return int.from_bytes(file.read(size))

    version = number(4) >> 24
    (offset_size, length_size), (base_size, index_size) = (divmod(number(1), 16) for _ in range(2))
    id_size, count = 2 if version < 2 else 4, 0
    for _ in range(number(id_size)):
        item = number(id_size)
        method = number(2) & 0x0F if version else 0
        reference, base, pieces = number(2), number(base_size), number(2)
        limits.check_count(count := count + max(pieces, 1), "items")
        for _ in range(pieces):
            number(index_size if version else 0)
            offset, length = number(offset_size), number(length_size)
            if method == reference == 0:  # otherwise the offset is not one into this file
                yield item, base + offset, length
