"""Arrays, tensors, bytes and open files."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

import advnoise
from advnoise import InputError, load_photo
from advnoise.images import limits
from tests.images.support import GREY, PHOTO, encoded, error_of
from tests.support import linear

RGB, PNG = np.asarray(PHOTO), encoded(PHOTO, "png")
TENSOR = torch.tensor(RGB).permute(2, 0, 1) / 255


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
@pytest.mark.parametrize(
    ("kind", "white"), [("u1", 255), ("u2", 65535), ("i8", 255), ("f2", 1), ("f8", 1), ("f4", 255)]
)
def test_layouts_and_ranges(mode, kind, white):
    picture = PHOTO.convert(mode)
    if "A" in mode:
        picture.putalpha(GREY)
    values = (np.asarray(picture) * (white / 255)).astype(kind)
    last = np.atleast_3d(values)
    first = last.transpose(2, 0, 1)
    for array in (values, last, first, last[None], first[None]):
        assert error_of(array, load_photo(picture)) == 0
        assert error_of(torch.tensor(array), load_photo(picture)) == 0


def test_tensors_as_they_come_out_of_a_pipeline():
    assert error_of(TENSOR.clone().requires_grad_(), PHOTO) == 0
    assert error_of(TENSOR.bfloat16(), PHOTO) < 0.5
    edge = torch.zeros(1, 3, 32, 256)
    edge[..., 128:] = 1
    overshooting = torch.nn.functional.interpolate(edge, (40, 320), mode="bicubic")
    assert overshooting.min() < 0
    assert load_photo(overshooting) == load_photo(overshooting.clamp(0, 1))


def test_the_picture_does_not_share_the_arrays_memory():
    for values in (RGB.copy(), np.array(GREY)):
        picture = load_photo(values)
        values[:] = 0
        assert picture.getbbox()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        ((TENSOR - 0.45) / 0.225, "normalised"),
        (TENSOR * 2 - 1, "normalised"),
        (RGB - 120.0, "normalised"),
        (TENSOR * 4, "ambiguous"),
        (RGB.astype("u2"), "ambiguous"),
        (RGB.astype("i4") * 16, "ambiguous"),
        (TENSOR * np.nan, "NaN"),
        (RGB.astype(complex), "complex"),
        (torch.stack([TENSOR, TENSOR]), "batch of 2"),
        (np.zeros((20, 20, 20)), "shape"),
        (np.zeros(400), "shape"),
        (np.zeros((3, 8, 8)), "at least 16"),
        (torch.zeros(1).expand(3, 11000, 11000), "120 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_arrays_that_would_need_a_guess_are_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        load_photo(array)


def test_bytes_and_open_files():
    just_written, stream = io.BytesIO(), io.BytesIO(PNG)
    just_written.write(PNG)
    trickle = SimpleNamespace(read=lambda size: stream.read(100))
    for source in (PNG, bytearray(PNG), memoryview(PNG), just_written, trickle):
        assert error_of(source, PHOTO) == 0
    assert just_written.tell() == len(PNG)


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2 * 10**6)
    (tmp_path / "in.png").write_bytes(PNG)
    with (tmp_path / "in.png").open() as text, pytest.raises(InputError, match=r'"in.png".*"rb"'):
        load_photo(text)
    with (tmp_path / "in.png").open("rb") as closed:
        pass
    for source, cause in [(closed, "closed"), (SimpleNamespace(read=bytes), "limit is 2 MB")]:
        with pytest.raises(InputError, match=cause):
            load_photo(source)


def test_an_opened_image_is_taken_as_its_owner_left_it():
    red, blue = (Image.new("RGB", (64, 64), colour) for colour in ("red", "blue"))
    for format in ("png", "tiff", "webp"):
        data = encoded(red, format, save_all=True, append_images=[blue])
        moved, painted = Image.open(io.BytesIO(data)), Image.open(io.BytesIO(data))
        moved.seek(1)
        painted.paste("blue", (0, 0, 64, 64))
        assert max(error_of(moved, blue), error_of(painted, blue)) < 2
    drafted = Image.open(io.BytesIO(encoded(red, "jpeg")))
    drafted.draft("RGB", (32, 32))
    assert load_photo(drafted).size == (32, 32)


def test_a_tensor_can_be_attacked():
    assert advnoise.attack(torch.full((3, 32, 32), 0.5), "one", model=linear()).success
