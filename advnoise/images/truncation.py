"""Detects truncated files, whose missing pixels the decoders would silently fill in."""

import contextlib
import random
import re
from typing import Any

from PIL import Image, ImageFile

from advnoise.images.limits import Damaged, Unsupported
from advnoise.images.pillow_internals import load_strictly

_END = b"\xff\xd9"
_READ_AHEAD = b"\xff\x00" * 8
"""What libjpeg reads past a scan's end: all ones, which is no Huffman code."""
_FILLER = b"".join(bytes(range(254 - n, 0, -7)) + bytes([0xFF, 0xD0 + n]) for n in range(8)) * 2
"""Scan data that differs from the zeros that libjpeg pads with, even after a restart marker."""
_ARITHMETIC = re.compile(rb"\xff[\xc9\xca]\0[\x0b\x11\x14]\x08")
_UNREADABLE = re.compile(rb"\xff[\xc5-\xc7\xcb\xcd-\xcf]\0[\x0b\x11\x14]\x08")
"""Frame headers of rare codings, which Pillow does not tell from the usual ones."""
_LAST_SCAN = re.compile(rb"(?s)\xff\xda\0\x08\x01(.)..\x3f[\0\x10]")
"""The header of the scan that finishes a channel of a progressive picture."""
_BLANK_GREENS = (77, 84, 88, 94, 96, 107, 135, 154)
"""What a YCbCr of zeros gives under BT.601, 709 and 2020, in full and in video range."""


def load_png(image: ImageFile.ImageFile) -> None:
    """Load a PNG onto marked rows. If its data ends early, Pillow leaves the marks in place."""
    width, height = image.size
    marks = Image.frombytes(image.mode, (width, 1), random.Random(0).randbytes(4 * width))
    rows = [(0, y, width, y + 1) for y in (height - 2, height - 1)]  # interlacing ends on either
    canvas = Image.new(image.mode, image.size, None)
    for row in rows:
        canvas.paste(marks, row)
    load_strictly(image, onto=canvas)
    if any(image.crop(row).tobytes() == marks.tobytes() for row in rows):
        raise Damaged


def jpeg(header: ImageFile.ImageFile, data: bytes) -> Image.Image:
    """libjpeg paints grey when it meets the end marker early, but reports running out of data."""
    assert header.fp
    ended = (end := data.find(_END, header.fp.tell())) >= 0
    # An unfinished download ends in zeros.
    body = data[:end] if ended else data.rstrip(b"\0").removesuffix(_END[:1])
    raw_mode = "CMYK;I" if header.mode == "CMYK" else header.mode

    def decoded(ending: bytes) -> Image.Image:
        return Image.frombytes(header.mode, header.size, body + ending, "jpeg", raw_mode, "")

    if _UNREADABLE.search(data, 0, header.fp.tell()):
        raise Unsupported("a hierarchical or arithmetic lossless JPEG")
    if _ARITHMETIC.search(data, 0, header.fp.tell()):  # whose scans may end early by design
        return decoded(_END if ended else b"")
    if not header.info.get("progressive"):
        with contextlib.suppress(ValueError):  # a picture in one scan needs no end marker
            return decoded(_READ_AHEAD if ended else b"")
    has_every_scan = len(set(_LAST_SCAN.findall(body, header.fp.tell()))) == len(header.mode)
    picture = decoded(_END if ended or has_every_scan else _READ_AHEAD)
    # A whole scan ignores what follows it.
    if not (ended and has_every_scan) and picture != decoded(_FILLER + _END):
        raise Damaged
    return picture


def check_heif_length(data: bytes) -> None:
    """libheif passes over the tiles that lie past the file's end, and does not say so."""
    if found := re.search(rb"(?s)(?<=(.{4}))mdat(.{8})", data[: 2**20]):
        short, long = map(int.from_bytes, found.groups())
        if found.start(1) + (long if short == 1 else short) > len(data):
            raise Damaged


def check_heif_tiles(image: Image.Image) -> None:
    """libheif leaves a tile that it cannot decode blank, which shows as a flat green."""
    sample = image.resize((96, 96), Image.Resampling.NEAREST).convert("RGB")
    colours: Any = sample.getcolors(96 * 96)
    for count, (red, green, blue) in colours:
        if count >= 12 and red == blue == 0 and any(abs(green - g) <= 1 for g in _BLANK_GREENS):
            raise Damaged
