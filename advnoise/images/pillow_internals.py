"""Our uses of Pillow's undocumented interfaces.

Pillow has switches for some of this, but they are process-wide, so we leave them to the user.
"""

import contextlib
import io
import zlib
from typing import IO, Any

from PIL import Image, ImageFile
from PIL.PngImagePlugin import PngImageFile, PngStream

from advnoise.images.limits import Damaged, Unsupported

_TILED_FORMATS = ("JPEG", "MPO", "PNG", "GIF", "BMP", "TIFF")
_WHOLE_FORMATS = ("WEBP", "AVIF", "HEIF")
_PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_METADATA_CHUNKS = (b"eXIf", b"tEXt", b"zTXt", b"iTXt")
_ORIENTATION_KEYS = {"exif", "Raw profile type exif", "xmp", "XML:com.adobe.xmp"}
_MAX_PROFILE_BYTES = 32_000_000  # Pillow stops at 1 MB, which profiles with tables exceed


def accepts(kind: type[ImageFile.ImageFile], data: bytes) -> bool:
    _, accept = Image.OPEN[str(kind.format)]
    return bool(accept and accept(data[:16]))


def is_only_opened(image: ImageFile.ImageFile) -> bool:
    """Whether the image still equals its file: not decoded, drafted or moved to another frame."""
    waiting = image.format in (_TILED_FORMATS if image.tile else _WHOLE_FORMATS)
    return waiting and not image.decoderconfig and image.tell() == 0


def load_strictly(image: ImageFile.ImageFile, onto: Image.Image | None = None) -> None:
    """Refuses a file that ends early, which `LOAD_TRUNCATED_IMAGES` would have filled in."""
    assert image.fp
    read = getattr(image, "load_read", image.fp.read)

    def read_or_refuse(size: int) -> bytes:
        if data := read(size):
            return data
        raise Damaged

    if onto:
        image.im = onto.im
    vars(image)["load_read"] = read_or_refuse
    try:
        image.load()
    finally:
        del vars(image)["load_read"]


class Png(PngImageFile):
    """A PNG reader that skips oversized or broken metadata, and reads the cICP chunk."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, _Chunks(value.fp) if name == "png" and value else value)

    def turn_to_low_bytes(self) -> bool:
        """Load the low bytes of 16-bit RGB instead of the high ones. False for other layouts."""
        if deep := self.tile[0].args == "RGB;16B":
            self.tile = [self.tile[0]._replace(args="RGB;16L")]
        return deep


class _Chunks(PngStream):
    fp: IO[bytes]

    def call(self, cid: bytes, pos: int, length: int) -> bytes:
        if cid in _PICTURE_CHUNKS:
            return super().call(cid, pos, length)
        body = self.fp.read(length)
        with contextlib.suppress(OSError, ValueError, SyntaxError, zlib.error):
            self.im_info |= _info_in(cid, body)
        return body

    def crc(self, cid: bytes, data: bytes) -> None:
        (super().crc if cid in _PICTURE_CHUNKS else self.crc_skip)(cid, data)


def _info_in(kind: bytes, body: bytes) -> dict[Any, Any]:
    if kind == b"CgBI":
        raise Unsupported("a PNG in Apple's CgBI layout")
    if kind == b"cICP" and len(body) == 4:
        return {"cicp": body}
    if kind == b"iCCP":
        packed = body.partition(b"\0")[2][1:]
        return {"icc_profile": zlib.decompressobj().decompress(packed, _MAX_PROFILE_BYTES)}
    apart = PngStream(io.BytesIO(body))  # separate, or a text named "transparency" would set it
    if kind in _METADATA_CHUNKS:
        apart.call(kind, 0, len(body))
    return {key: value for key, value in apart.im_info.items() if key in _ORIENTATION_KEYS}
