"""Files that would stall a decoder are refused before it starts."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageFile

from advnoise import InputError, load_photo
from advnoise.images import limits, read_file, read_png
from benchmarks.heavy_files import many_scans, many_tiles
from tests.images.support import GREY, PHOTO, chunk, encoded, error_of, segment, tiff, with_chunk

LEVELS = np.asarray(GREY)
JPEG, PNG, GIF, WEBP = (encoded(GREY, format) for format in ("jpeg", "png", "gif", "webp"))


@pytest.fixture
def no_decoding(monkeypatch):
    def fail(*arguments):
        pytest.fail("the decoder was started")

    monkeypatch.setattr(Image, "frombytes", fail)
    monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", fail)


def test_the_heavy_files(tmp_path, no_decoding):
    with pytest.raises(InputError, match="too many scans"):
        load_photo(many_scans(tmp_path / "in", side=64))
    with pytest.raises(InputError, match="too many scans"), Image.open(tmp_path / "in") as opened:
        load_photo(opened)
    with pytest.raises(InputError, match="too many tiles"):
        load_photo(many_tiles(tmp_path / "in"))


def test_they_are_pictures_when_within_the_limits(tmp_path):
    assert load_photo(many_scans(tmp_path / "in", side=64, repeats=90)).size == (64, 64)
    assert load_photo(many_tiles(tmp_path / "in", side=20)).size == (20, 20)


def test_a_larger_jpeg_may_have_fewer_scans(tmp_path, no_decoding):
    data = many_scans(tmp_path / "in", side=64, repeats=40).read_bytes()
    with pytest.raises(InputError, match="scans; the limit is 30"):
        load_photo(data.replace(b"\x08\0\x40\0\x40", struct.pack(">BHH", 8, 10_000, 10_000)))


def riff(content):
    return b"RIFF" + struct.pack("<I", len(content)) + content


def run_length_bmp(side):
    header = struct.pack("<2sI4xIIiiHHI20x", b"BM", 0, 118, 40, side, side, 1, 4, 2)
    return header + bytes(range(64)) + b"\xff\x12" * 100


MANY = limits.MAX_PARTS + 1
HEAVY = {
    "segments": lambda: JPEG[:2] + segment(0xFE, b"") * MANY + JPEG[2:],
    "chunks; the limit is 1,000": lambda: with_chunk(PNG, chunk(b"IDAT") * 1000),
    "chunks; the limit is 100,000": lambda: riff(WEBP[8:] + b"junk\0\0\0\0" * MANY),
    "blocks": lambda: GIF.replace(b",\0\0\0\0", b"\1" * 1000 + b",\0\0\0\0", 1),
    "tiles or strips": lambda: tiff(LEVELS, {273: [8] * MANY}),
    "pixels in its tiles": lambda: tiff(LEVELS, {322: [16], 323: [2**23]}, deflate=True),
    "values in tag": lambda: tiff(LEVELS, {258: [8] * MANY}),
    "bytes in its tiles": lambda: tiff(LEVELS, {259: [5], 273: [8] * 30_000, 279: [9000] * 30_000}),
    "scans": lambda: tiff(np.full((20, 20), 0xDAFF, "<u2"), {259: [7]}),
    "boxes": lambda: b"\0\0\0\x0cftypheic" + b"\0\0\0\x08free" * MANY,
    "pixels for an RLE BMP": lambda: run_length_bmp(5000),
}


@pytest.mark.parametrize("things", HEAVY)
def test_other_files_of_that_kind(things, no_decoding, monkeypatch):
    monkeypatch.setattr(read_png, "MAX_CHUNKS", 1000)
    monkeypatch.setattr(read_file, "MAX_GIF_READS", 1000)
    with pytest.raises(InputError, match=f"too many {things}"):
        load_photo(HEAVY[things]())


def test_a_strip_for_each_row_is_ordinary():
    assert error_of(encoded(PHOTO, "tiff", compression="tiff_lzw", strip_size=1), PHOTO) == 0
