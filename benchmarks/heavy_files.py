"""Small files that would keep a decoder busy for many seconds."""

import io
import struct
from pathlib import Path

from PIL import Image


def many_scans(path: Path, side: int = 8000, repeats: int = 400) -> Path:
    """A flat progressive JPEG whose last scan is repeated."""
    file = io.BytesIO()
    Image.new("L", (side, side), 128).save(file, "jpeg", progressive=True)
    picture, end = file.getvalue()[:-2], file.getvalue()[-2:]
    path.write_bytes(picture + picture[picture.rindex(b"\xff\xda") :] * repeats + end)
    return path


def many_tiles(path: Path, side: int = 2000) -> Path:
    """A grey TIFF with a tile for each pixel. All tiles are the same byte of the file."""
    count, shorts, longs = side * side, 3, 4
    values = {256: side, 257: side, 258: 8, 259: 1, 262: 1, 322: 1, 323: 1}
    entries = [struct.pack("<HHLL", tag, longs, 1, value) for tag, value in values.items()]
    lists = 8 + 2 + 12 * (len(entries) + 2) + 4
    entries.append(struct.pack("<HHLL", 324, shorts, count, lists))  # the offsets
    entries.append(struct.pack("<HHLL", 325, shorts, count, lists + 2 * count))  # and the lengths
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    path.write_bytes(b"II*\0\x08\0\0\0" + directory + b"\x01\0" * 2 * count)
    return path
