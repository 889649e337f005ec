"""Files as people bring them give the picture that they see."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from advnoise import InputError, load_photo
from tests.support import CAT, difference


@pytest.fixture(scope="module")
def photo():
    return load_photo(CAT).resize((90, 60))


@pytest.mark.parametrize(
    ("format", "mode", "options", "error"),
    [
        ("png", "RGB", {}, 0),
        ("png", "RGBA", {}, 0),
        ("bmp", "RGB", {}, 0),
        ("tiff", "RGB", {"compression": "tiff_lzw"}, 0),
        ("webp", "RGB", {"lossless": True}, 0),
        ("avif", "RGB", {"quality": 95}, 3),
        ("gif", "RGB", {}, 4),
        ("jpeg", "RGB", {"quality": 95, "progressive": True}, 3),
        ("jpeg", "CMYK", {"quality": 95}, 3),
    ],
)
def test_formats_whatever_the_name_says(photo, format, mode, options, error, tmp_path):
    path = tmp_path / "моё фото 猫.JPG"
    photo.convert(mode).save(path, format, **options)
    loaded = load_photo(str(path))
    assert (loaded.mode, loaded.info) == ("RGB", {})
    assert np.abs(difference(loaded, photo)).mean() <= error


def test_heic():
    """A 64×32 picture, red on the left and blue on the right, stored turned on its side."""
    loaded = load_photo(Path(__file__).with_name("halves.heic"))
    assert loaded.size == (64, 32)
    assert loaded.getpixel((8, 16)) == pytest.approx((255, 0, 0), abs=6)
    assert loaded.getpixel((56, 16)) == pytest.approx((0, 0, 255), abs=6)


@pytest.mark.parametrize("format", ["png", "tiff", "webp", "jpeg", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_it_is_turned_upright_once(photo, format, orientation, tmp_path):
    marked = photo.copy()
    marked.getexif()[0x0112] = orientation
    options = {"compression": "tiff_lzw"} if format == "tiff" else {"quality": 98}
    marked.save(tmp_path / "in", format, exif=marked.getexif().tobytes(), **options)
    with Image.open(tmp_path / "in") as opened, Image.open(tmp_path / "in") as decoded:
        decoded.load()
        for source in (tmp_path / "in", opened, decoded):
            loaded = load_photo(load_photo(source))
            assert np.abs(difference(loaded, ImageOps.exif_transpose(marked))).mean() < 3


@pytest.mark.parametrize("format", ["gif", "mpo", "tiff", "webp", "png"])
def test_the_first_frame_is_used(format, tmp_path):
    red, blue = (Image.new("RGB", (20, 20), colour) for colour in ("red", "blue"))
    red.save(tmp_path / "in", format, save_all=True, append_images=[blue])
    assert load_photo(tmp_path / "in").getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=4)


@pytest.mark.parametrize("format", ["png", "tiff"])
def test_sixteen_bit_grey_is_scaled(format, tmp_path):
    Image.fromarray(np.full((20, 20), 100 * 257, np.uint16)).save(tmp_path / "in", format)
    assert load_photo(tmp_path / "in").getpixel((0, 0)) == (100, 100, 100)


@pytest.mark.parametrize(
    ("mode", "colour", "options", "seen"),
    [
        ("RGBA", (255, 0, 0, 0), {}, (255, 255, 255)),
        ("RGBA", (255, 0, 0, 128), {}, (255, 127, 127)),
        ("LA", (0, 0), {}, (255, 255, 255)),
        ("P", 0, {"transparency": 0}, (255, 255, 255)),
        ("L", 7, {"transparency": 7}, (255, 255, 255)),
        ("I;16", 700, {"transparency": 700}, (255, 255, 255)),
        ("I;16", 2570, {"transparency": 700}, (10, 10, 10)),
        ("RGB", (1, 2, 3), {"transparency": (1, 2, 3)}, (255, 255, 255)),
    ],
)
def test_transparency_is_laid_on_white(mode, colour, options, seen, tmp_path):
    Image.new(mode, (20, 20), colour).save(tmp_path / "in.png", **options)
    assert load_photo(tmp_path / "in.png").getpixel((0, 0)) == seen


def test_colour_profiles(photo, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    mirrored = Image.merge("RGB", photo.split()[::-1])
    for profile, seen, error in [(srgb, photo, 0), (b"junk", photo, 0), (swapped, mirrored, 1)]:
        photo.save(tmp_path / "in.png", icc_profile=profile)
        assert np.abs(difference(load_photo(tmp_path / "in.png"), seen)).max() <= error


def test_the_callers_image_is_left_alone(photo):
    before = photo.tobytes()
    load_photo(photo).paste("red", (0, 0, 9, 9))
    assert photo.tobytes() == before


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>not found</html>", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 99 99\n", "not a picture"),
        (png_header(11000, 11000), "120 megapixels"),
        (png_header(60000, 60000), "120 megapixels"),
        (png_header(15, 100), "at least 16"),
        (png_header(16, 801), "50:1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(content, cause, tmp_path):
    (tmp_path / "in.png").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_photo(tmp_path / "in.png")


def test_what_is_no_usable_file(tmp_path):
    with (tmp_path / "huge.png").open("wb") as file:
        file.truncate(100_000_001)
    causes = {
        tmp_path / "huge.png": "100 MB",
        tmp_path: "not a file",
        "x.png": "not exist",
        3: "path",
    }
    for source, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load_photo(source)
