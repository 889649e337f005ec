"""JPEG: libjpeg gets the segments that make the picture, once they are known to be affordable."""

import itertools
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image

from advnoise.images import limits
from advnoise.images.limits import Damaged, Unsupported
from advnoise.images.stored import Stored, orientation_in

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _JFIF, _APP1, _APP2, _ADOBE = 0xDA, 0xE0, 0xE1, 0xE2, 0xEE
_TABLES = (0xC4, 0xCC, 0xDB, 0xDD)
_BASELINE, _PROGRESSIVE, _OTHER_FRAMES = (0xC0, 0xC1), (0xC2, 0xCA), (0xC3, 0xC9)
_UNREADABLE_FRAMES = (0xC5, 0xC6, 0xC7, 0xCB, 0xCD, 0xCE, 0xCF, 0xF7)
_FRAMES = (*_BASELINE, *_PROGRESSIVE, *_OTHER_FRAMES, *_UNREADABLE_FRAMES)
_MODES = {1: ("L", "L"), 3: ("RGB", "RGB"), 4: ("CMYK", "CMYK;I")}
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")

# libjpeg paints grey when it meets the end marker early, but reports running out of data.
# So that marker is replaced by the eight bytes that it reads ahead: all ones, which is no code.
_READ_AHEAD = b"\xff\x00" * 8
# Data unlike the zeros that libjpeg makes up, also after each restart marker. A whole scan
# ignores it, so it changes the picture only if something is missing.
_FILLER = b"".join(bytes(range(254 - n, 0, -7)) + bytes([0xFF, 0xD0 + n]) for n in range(8)) * 2


@dataclass(frozen=True)
class _Segment:
    marker: int
    body: bytes
    whole: memoryview
    """With its marker and, for a scan, the coded data."""


def read(data: bytes) -> Stored:
    segments = list(_segments(data))
    ended = bool(segments) and segments[-1].whole == _END
    frame = next((s for s in segments if s.marker in _FRAMES), None)
    scans = [s.body for s in segments if s.marker == _SCAN]
    if frame is None or not scans:
        raise Damaged
    size, components = _layout(frame)
    limits.check_size(*size)
    limits.check_scans(len(scans), size[0] * size[1])
    picture = b"".join([_START, *(s.whole for s in segments if _makes_the_picture(s))])

    def decode(ending: bytes) -> Image.Image:
        mode, raw_mode = _MODES[components]
        return Image.frombytes(mode, size, picture + ending, "jpeg", raw_mode, "")

    complete = _has_every_scan(scans, components, frame.marker in _PROGRESSIVE)
    if not ended and (not complete or data.endswith(bytes(1024))):  # or an unfinished download
        raise Damaged
    one_pass = frame.marker in _BASELINE and len(scans) == 1 and complete
    image = decode(_READ_AHEAD if one_pass else _END)
    if not (ended and complete) and image != decode(_FILLER + _END):
        raise Damaged
    metadata = {
        "exif": b"".join(_payloads(segments, _APP1, b"Exif\0\0")),
        "xmp": b"".join(_payloads(segments, _APP1, b"http://ns.adobe.com/xap/1.0/\0")),
    }
    numbered = sorted(_payloads(segments, _APP2, b"ICC_PROFILE\0"))
    return Stored(image, orientation_in(metadata), b"".join(part[2:] for part in numbered))


def _segments(data: bytes) -> Iterator[_Segment]:
    """Those of the first picture. Like libjpeg, this passes over stray bytes between them."""
    view, found = memoryview(data), _MARKER.search(data)
    for count in itertools.count(1):
        if not found:
            return
        limits.check_count(count, "segments")
        start, marker = found.start(), found[0][1]
        if found[0] == _END:
            yield _Segment(marker, b"", view[start : start + 2])
            return
        end = start + 2 + max(int.from_bytes(data[start + 2 : start + 4]), 2)
        if end > len(data):
            return
        body, found = data[start + 4 : end], _MARKER.search(data, end)
        if marker == _SCAN:
            end = found.start() if found else len(data) - data.endswith(b"\xff")
        yield _Segment(marker, body, view[start:end])


def _layout(frame: _Segment) -> tuple[tuple[int, int], int]:
    bits, height, width, components = struct.unpack_from(">BHHB", frame.body)
    if frame.marker in _UNREADABLE_FRAMES:
        raise Unsupported("a hierarchical, arithmetic lossless or JPEG-LS kind of JPEG")
    if bits != 8:
        raise Unsupported(f"a {bits}-bit JPEG")
    if components not in _MODES:
        raise Unsupported(f"a JPEG with {components} channels")
    if height == 0:
        raise Unsupported("a JPEG that gives its height after its rows")
    return (width, height), components


def _makes_the_picture(segment: _Segment) -> bool:
    if segment.marker in (_JFIF, _ADOBE):  # they say whether the channels are RGB or YCbCr
        return segment.body.startswith((b"JFIF", b"Adobe"))
    return segment.marker in (_SCAN, *_TABLES, *_FRAMES)


def _has_every_scan(scans: list[bytes], components: int, progressive: bool) -> bool:
    """Whether the scans' headers cover all 64 coefficients of each channel, to the last bit."""
    covered: set[tuple[int, int]] = set()
    for count, *channels, first, last, bits in scans:
        if not progressive and count == components:
            return True
        if not progressive or bits & 0x0F == 0:
            coefficients = range(first, last + 1) if progressive else range(64)
            covered.update(itertools.product(channels[: 2 * count : 2], coefficients))
    return len(covered) >= 64 * components


def _payloads(segments: list[_Segment], marker: int, prefix: bytes) -> list[bytes]:
    bodies = (segment.body for segment in segments if segment.marker == marker)
    return [body.removeprefix(prefix) for body in bodies if body.startswith(prefix)]
