"""Files that viewers open give the picture that they show, or a refusal that names the layout."""

import io
import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from advnoise import InputError, load_photo
from tests.images.support import (
    GREY,
    PHOTO,
    chunk,
    encoded,
    error_of,
    flat,
    segment,
    tiff,
    with_chunk,
)

LEVELS = np.asarray(GREY)
XMP_TURNED = b'<x:xmpmeta tiff:Orientation="6"/>'


@pytest.mark.parametrize(
    "mode", ["1", "L", "P", "LA", "RGB", "RGBA", "CMYK", "I;16", "I", "F", "LAB"]
)
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_turned_tiff_of_any_mode(mode, compression, tmp_path):
    stored = Image.fromarray(LEVELS * np.uint16(257)) if mode == "I;16" else PHOTO.convert(mode)
    upright = load_photo(stored).transpose(Image.Transpose.ROTATE_270)
    stored.save(tmp_path / "in", "tiff", compression=compression, tiffinfo={274: 6})
    assert error_of(tmp_path / "in", upright) == 0


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize(
    ("kind", "white", "photometric"),
    [
        *((kind, 65535, photometric) for kind in ("<u2", ">u2") for photometric in (0, 1)),
        *((kind, 1, photometric) for kind in ("<f4", ">f4") for photometric in (0, 1)),
        *(("<f4", white, 1) for white in (255, 65535)),
        *(("<u4", white, 1) for white in (255, 65535, 2**32 - 1)),
        ("u1", 255, 0),
        (">i2", 32767, 1),
        ("<i4", 2**31 - 1, 1),
    ],
)
def test_grey_tiffs_of_any_depth_and_sense(kind, white, photometric, deflate):
    values = ((LEVELS if photometric else 255 - LEVELS) / 255 * white).astype(kind)
    assert error_of(tiff(values, {262: [photometric]}, deflate), GREY) < 0.5


def test_twelve_bit_grey():
    packed = np.frombuffer(b"\x80\x08\x00" * 16 * 32, np.uint8).reshape(32, 48)
    assert error_of(tiff(packed, {256: [32], 258: [12]}), flat("#808080")) == 0


@pytest.mark.parametrize(("kind", "white"), [("f4", 1), ("f4", 255), ("i4", 255), ("i4", 65535)])
@pytest.mark.parametrize("stray", [1.02, 300, -5])
def test_a_stray_value_does_not_change_the_scale(kind, white, stray):
    values = LEVELS / 255 * white
    values[0, 0] = stray * white
    assert error_of(tiff(values.astype(kind)), GREY) < 0.5


def test_values_that_are_no_numbers_do_not_either():
    values = np.float32(LEVELS / 255)
    values[0, :3] = np.nan, np.inf, -np.inf
    assert error_of(tiff(values), GREY) < 0.5


def test_a_palette_of_eight_bit_values():
    assert error_of(tiff(LEVELS, {262: [3], 320: [*range(256)] * 3}), GREY) == 0


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("format", ["jpeg", "png", "webp", "avif", "heic"])
@pytest.mark.parametrize(
    "junk", [b"not a TIFF header", b"II*\0\xff\xff\xff\x7f", b"MM\0*\0\0\0\x08\xff"]
)
def test_broken_exif_is_ignored(format, junk):
    exif = Image.Exif()
    exif[0x010E] = "a description"
    good = exif.tobytes()
    clean = encoded(PHOTO, format, exif=good)
    broken = clean.replace(good[6:], junk.ljust(len(good) - 6))
    assert broken != clean
    assert error_of(broken, load_photo(clean)) == 0


@pytest.mark.parametrize("tag", [274, 282, 700, 34665, 34675])
def test_broken_tiff_metadata_is_ignored(tag):
    assert error_of(tiff(LEVELS, {tag: [2**31, 7]}), GREY) == 0


@pytest.mark.parametrize(
    "extra",
    [
        segment(0xE2, b"MPF\0junk"),
        segment(0xFE, b"\xff\xd9\xff\xda") + b"stray\xff\xff",
    ],
)
def test_broken_jpeg_segments_are_ignored(extra):
    clean = encoded(PHOTO, "jpeg")
    assert error_of(clean[:2] + extra + clean[2:] + b"trailer", load_photo(clean)) == 0


LONG = zlib.compress(bytes(2_000_000))
CHUNKS = {
    "zTXt": chunk(b"zTXt", b"prompt\0\0" + LONG),
    "iTXt": chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + LONG),
    "iCCP": chunk(b"iCCP", b"profile\0\0" + LONG),
    "checksum": chunk(b"tEXt", b"a\0b")[:-4] + bytes(4),
    "short": chunk(b"pHYs", b"1"),
    "keyword": chunk(b"tEXt", b"transparency\0yes"),
}


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("name", CHUNKS)
def test_long_or_broken_png_chunks_are_ignored(name, last):
    assert error_of(with_chunk(encoded(PHOTO, "png"), CHUNKS[name], last), PHOTO) == 0


def test_orientation_in_xmp():
    png = with_chunk(
        encoded(PHOTO, "png"), chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + XMP_TURNED)
    )
    others = [encoded(PHOTO, format, xmp=XMP_TURNED) for format in ("jpeg", "webp")]
    for data in (png, encoded(PHOTO, "tiff", tiffinfo={700: XMP_TURNED}), *others):
        assert load_photo(data).size == (60, 90)


def test_a_transparent_colour_of_sixteen_bits():
    key, near = (0x1234, 0x5678, 0x9ABC), (0x1235, 0x5678, 0x9ABC)
    rows = (b"\0" + np.array([key, near] * 8, ">u2").tobytes()) * 16
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 16, 16, 16, 2, 0, 0, 0))
    chunks = header + chunk(b"tRNS", struct.pack(">3H", *key)) + chunk(b"IDAT", zlib.compress(rows))
    loaded = load_photo(b"\x89PNG\r\n\x1a\n" + chunks + chunk(b"IEND"))
    assert [loaded.getpixel((x, 0)) for x in (0, 1)] == [(255, 255, 255), (0x12, 0x56, 0x9A)]


@pytest.mark.parametrize("format", ["jpeg", "png", "tiff", "webp", "avif", "heic"])
def test_a_profile_is_applied_in_every_format(format):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    data = encoded(flat((200, 90, 30)), format, icc_profile=swapped + bytes(70_000))
    assert error_of(data, flat((30, 90, 200))) < 2


def with_code_points(format, picture, primaries, transfer):
    data = encoded(picture, format, quality=100)
    if format == "png":
        return with_chunk(data, chunk(b"cICP", bytes([primaries, transfer, 0, 1])))
    return data.replace(b"nclx\0\1\0\x0d", b"nclx" + struct.pack(">HH", primaries, transfer))


@pytest.mark.parametrize("format", ["png", "avif", "heic"])
@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "seen"),
    [
        (12, 13, (234, 51, 35), (255, 0, 0)),  # sRGB's red, in Display P3
        (12, 13, (200, 100, 50), (215, 93, 31)),
        (9, 13, (160, 120, 100), (181, 114, 96)),
        (1, 8, (55, 55, 55), (128, 128, 128)),
        (2, 2, (200, 100, 50), (200, 100, 50)),
    ],
)
def test_colour_given_by_code_points(format, primaries, transfer, stored, seen):
    data = with_code_points(format, flat(stored), primaries, transfer)
    assert error_of(data, flat(seen)) < (0.7 if format == "png" else 2)


@pytest.mark.parametrize("format", ["png", "avif", "heic"])
@pytest.mark.parametrize(
    ("codes", "cause"), [((9, 16), "PQ"), ((9, 18), "HLG"), ((10, 13), "primaries 10")]
)
def test_colour_without_one_right_conversion_is_refused(format, codes, cause):
    with pytest.raises(InputError, match=cause):
        load_photo(with_code_points(format, PHOTO, *codes))


RGB, JPEG, BMP = np.asarray(PHOTO), encoded(PHOTO, "jpeg"), encoded(PHOTO, "bmp")
LAYOUTS = {
    "rare kind": tiff(np.float32(RGB / 255)),
    "pixel mode": tiff(LEVELS / 255),
    "8-bit signed": tiff(LEVELS.astype("i1")),
    "compression 34712": tiff(RGB, {259: [34712]}),
    "subsampled": tiff(RGB, {262: [6], 530: [2, 2]}),
    "sparse": tiff(RGB, {273: [0]}),
    "raw file": tiff(RGB, {50706: [1]}),
    "black and white": tiff(np.float32(LEVELS / 128 - 1)),
    "12-bit": JPEG.replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"),
    "hierarchical": JPEG.replace(b"\xff\xc0", b"\xff\xc5"),
    "HEVC or AV1": encoded(PHOTO, "heic").replace(b"hvc1", b"vvc1"),
    "CgBI": with_chunk(encoded(PHOTO, "png"), chunk(b"CgBI", bytes(4))),
    "BMP compression": BMP[:30] + b"\5" + BMP[31:],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_that_cannot_be_read_is_named(layout):
    with pytest.raises(InputError, match=layout) as refusal:
        load_photo(LAYOUTS[layout])
    assert "damaged" not in str(refusal.value)


def test_an_avif_past_pillows_own_limit_is_not_called_damaged(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10_000)
    with pytest.raises(InputError, match="in one tile"):
        load_photo(encoded(PHOTO, "avif"))


def test_other_threads_see_no_change_of_the_warning_filters():
    seen = []

    class Watched(io.BytesIO):
        def read(self, size):
            seen.append(list(warnings.filters))
            return super().read(size)

    load_photo(Watched(JPEG))
    assert seen[0] == warnings.filters
