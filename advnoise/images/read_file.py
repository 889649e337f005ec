"""Which format a file has, by its content, and the formats that need little care."""

import io
import struct

from PIL import BmpImagePlugin, GifImagePlugin, TiffImagePlugin, WebPImagePlugin

from advnoise.images import limits, read_heif, read_jpeg, read_png, read_tiff
from advnoise.images.colour import colour_in
from advnoise.images.limits import Refusal, Unsupported
from advnoise.images.stored import Stored, decode, orientation_in

MAX_GIF_READS = 1_000_000
MAX_RLE_PIXELS, MAX_RLE_BYTES = 16_000_000, 8_000_000


def read(data: bytes) -> Stored:
    limits.check_bytes(len(data))
    if data.startswith(b"\xff\xd8\xff"):
        return read_jpeg.read(data)
    if data.startswith(read_png.SIGNATURE):
        return read_png.read(data)
    if data.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return read_tiff.read(data)
    if read_heif.accepts(data):
        return read_heif.read(data)
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return _webp(data)
    if data.startswith((b"GIF87a", b"GIF89a")):
        return _gif(data)
    if data.startswith(b"BM") and data[15:18] == bytes(3):
        return _bmp(data)
    raise Refusal(
        "is not a picture that can be read. Use JPEG, PNG, WebP, AVIF, HEIC, GIF, BMP or TIFF."
    )


def _webp(data: bytes) -> Stored:
    start, count, end = 12, 0, min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while start + 8 <= end:  # libwebp keeps a record of every chunk
        limits.check_count(count := count + 1, "chunks")
        kind, length = struct.unpack_from("<4sI", data, start)
        start += 24 if kind == b"ANMF" else 8 + length + length % 2  # a frame holds more chunks
    image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    decode(image)
    metadata = {key: image.info.get(key) for key in ("exif", "xmp")}
    return Stored(image, orientation_in(metadata), colour_in(image.info))


class _CountedReads(io.BytesIO):
    """Pillow walks to a GIF's first frame in Python, a block or a stray byte at a time."""

    count = 0

    def read(self, size: int | None = -1) -> bytes:
        self.count += 1
        limits.check_count(self.count, "blocks before its first frame", MAX_GIF_READS)
        return super().read(size)


def _gif(data: bytes) -> Stored:
    file = _CountedReads(data)
    image = GifImagePlugin.GifImageFile(file)
    decode(image, file.read)
    return Stored(image)


def _bmp(data: bytes) -> Stored:
    file = io.BytesIO(data)
    try:
        image = BmpImagePlugin.BmpImageFile(file)
    except OSError as error:
        if str(error).startswith("Unsupported"):
            raise Unsupported(f"a rare kind of BMP ({error})") from error
        raise
    if image.tile[0].codec_name == "bmp_rle":  # which Pillow decodes in Python
        limits.check_count(image.width * image.height, "pixels for an RLE BMP", MAX_RLE_PIXELS)
        limits.check_count(len(data), "bytes for an RLE BMP", MAX_RLE_BYTES)
    decode(image, file.read)
    return Stored(image)
