"""A file that lacks part of its picture is refused; one that lacks only its ending is not."""

import io
import re

import pytest
from PIL import Image, ImageFile

from advnoise import InputError, load_photo
from tests.images.support import GREY, PHOTO, encoded, error_of

pytestmark = pytest.mark.filterwarnings("ignore:Corrupt EXIF", "ignore:Tag data")

JPEGS = {
    f"jpeg {mode} {name}": encoded(PHOTO.convert(mode), "jpeg", **options)
    for mode in ("L", "RGB", "CMYK")
    for name, options in {
        "baseline": {},
        "restarts": {"restart_marker_rows": 1, "optimize": True},
        "progressive": {"progressive": True},
    }.items()
}
FILES = {
    **JPEGS,
    **{
        name: encoded(PHOTO, name) for name in ("png", "webp", "avif", "heic", "gif", "bmp", "tiff")
    },
    "tiff lzw": encoded(PHOTO, "tiff", compression="tiff_lzw"),
    "tiff grey": encoded(GREY, "tiff"),
    "heic tiles": encoded(PHOTO.resize((128, 128)), "heic", tile_size=64),
}


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_no_cut_gives_another_picture(name, lenient, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
    data = FILES[name]
    whole, end = load_photo(data), len(data)
    markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xda]", data)]
    for cut in {*range(32, end, end // 20), *range(end - 24, end), *markers[1:40]}:
        try:
            assert error_of(data[:cut], whole) == 0, cut
        except InputError as refusal:
            assert "cut off" in str(refusal), cut
    assert lenient == ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize(
    ("name", "missing"),
    [*((name, count) for name in JPEGS for count in (1, 2)), ("png", 5), ("png", 12), ("gif", 1)],
)
def test_only_the_end_marker_is_missing(name, missing):
    assert error_of(FILES[name][:-missing], Image.open(io.BytesIO(FILES[name]))) == 0


@pytest.mark.parametrize(
    "ending", [b"\xff\xd9", b"\xff\xd9\r\n", bytes(9000)], ids=["end marker", "trailer", "zeros"]
)
@pytest.mark.parametrize("name", JPEGS)
def test_a_jpeg_that_lacks_rows_is_refused_however_it_ends(name, ending):
    cut = JPEGS[name].index(b"\xff\xda") + 40
    with pytest.raises(InputError, match="cut off"):
        load_photo(JPEGS[name][:cut] + ending)


def test_a_heic_that_lacks_tiles_is_refused_wherever_they_lie():
    data = FILES["heic tiles"]
    start = data.index(b"mdat")
    quarter = (len(data) - start) // 4
    zeros_last = data[: -2 * quarter] + bytes(2 * quarter)
    zeros_inside = data[: start + quarter] + bytes(2 * quarter) + data[start + 3 * quarter :]
    of_unstated_length = data[: start - 4] + bytes(4) + data[start:]
    assert load_photo(of_unstated_length).size == (128, 128)
    for damaged in zeros_last, zeros_inside, of_unstated_length[:-quarter]:
        with pytest.raises(InputError, match="cut off"):
            load_photo(damaged)
    green = Image.new("RGB", (128, 128), "green")
    assert error_of(encoded(green, "heic", tile_size=64), green) < 2


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGB", "RGBA", "I;16"])
def test_a_png_that_ends_properly_but_lacks_a_row_is_refused(mode):
    whole, short = (encoded(Image.new(mode, (30, height)), "png") for height in (20, 19))
    assert load_photo(whole).size == (30, 20)
    with pytest.raises(InputError, match="cut off"):
        load_photo(whole[:33] + short[33:])
