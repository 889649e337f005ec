"""The promise: what is reported is true of the saved file, on real weights."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

import advnoise
from tests.support import (
    CAT,
    COFFEE,
    GOLDFISH,
    RESNET18,
    difference,
    grey,
    independent_probabilities,
    linear,
)

SOUP_BOWL = 809


def assert_true_of_file(result, path, photo):
    saved, chances = Image.open(result.save(path)), independent_probabilities(path)
    assert saved.size == photo.size
    assert int(chances.argmax()) == result.label_index
    assert float(chances.max()) == pytest.approx(result.after[0].probability, abs=1e-4)
    noise = difference(saved, photo)
    assert np.linalg.norm(noise) / 255 * 256 / min(photo.size) == pytest.approx(result.l2)
    assert np.abs(noise).max() == result.largest_change
    assert 10 * np.log10(255**2 / np.mean(noise**2)) == pytest.approx(result.psnr)
    return chances


@pytest.mark.parametrize(
    "method", ["minimal", "gradient-ascent", "cw", "pgd", "deepfool", "pgd-linf"]
)
def test_the_file_shows_the_target(method, tmp_path):
    result = advnoise.attack(CAT, "goldfish", method, RESNET18)
    assert assert_true_of_file(result, tmp_path / "out.png", Image.open(CAT))[GOLDFISH] >= 0.9
    assert result.l2 < 5


@pytest.mark.parametrize("method", ["minimal", "deepfool", "fgsm"])
def test_the_file_loses_its_label(method, tmp_path):
    result = advnoise.attack(COFFEE, None, method, RESNET18)
    chances = assert_true_of_file(result, tmp_path / "out.png", Image.open(COFFEE))
    assert chances.argmax() != independent_probabilities(COFFEE).argmax()


@pytest.mark.parametrize("size", [(40, 30), (9000, 200), (1999, 3001)])
def test_thumbnails_panoramas_and_large_photos(size, tmp_path):
    photo = ImageOps.fit(Image.open(COFFEE), size)
    result = advnoise.attack(photo, "goldfish", model=RESNET18)
    assert assert_true_of_file(result, tmp_path / "out.png", photo)[GOLDFISH] >= 0.9


def test_print_whose_pixels_clip_though_their_cells_do_not(tmp_path):
    photo = Image.open(CAT).resize((1800, 1200)).convert("1").convert("RGB")
    result = advnoise.attack(photo, "goldfish", model=RESNET18)
    assert assert_true_of_file(result, tmp_path / "out.png", photo)[GOLDFISH] >= 0.9


@pytest.mark.parametrize("method", ["pgd", "gradient-ascent"])
def test_a_setting_does_the_same_on_a_small_and_a_large_copy(method):
    small, large = (
        advnoise.attack(Image.open(CAT).resize(size), "goldfish", method, RESNET18)
        for size in [(384, 256), (2400, 1600)]
    )
    assert small.success
    assert large.success
    assert 0.6 < large.l2 / small.l2 < 1.6
    assert 0.5 < large.iterations / small.iterations < 2


def test_the_same_seed_gives_the_same_pixels():
    def run(seed):
        result = advnoise.attack(grey(), None, "pgd", linear((0.1, 0.2)), survive=True, seed=seed)
        return result.image.tobytes()

    assert run(1) == run(1) != run(2)


def test_jpeg_output_is_verified_after_encoding(tmp_path):
    result = advnoise.attack(CAT, "goldfish", model=RESNET18, format="jpeg")
    assert assert_true_of_file(result, tmp_path / "out.jpg", Image.open(CAT))[GOLDFISH] >= 0.9
    saved = Image.open(tmp_path / "out.jpg")
    assert (saved.format, saved.tobytes()) == ("JPEG", result.image.tobytes())
    assert "JPEG's own error" in result.message


@pytest.mark.parametrize("method", ["minimal", "gradient-ascent", "pgd", "pgd-linf"])
def test_surviving_noise_outlasts_the_real_edits(method):
    target = GOLDFISH if method == "minimal" else SOUP_BOWL  # a near one takes fewer iterations
    result = advnoise.attack(COFFEE, target, method, RESNET18, survive=True)
    assert result.success
    assert result.iterations < 100
    assert independent_probabilities(result.image)[target] >= 0.9
    edited = [
        result.image.resize((300, 200), Image.Resampling.LANCZOS),
        io.BytesIO(),
        io.BytesIO(),
        io.BytesIO(),
    ]
    result.image.save(edited[1], "jpeg", quality=90)
    result.image.save(edited[2], "jpeg", quality=75)
    edited[0].save(edited[3], "jpeg", quality=75)
    assert [independent_probabilities(one).argmax() for one in edited] == [target] * 4


@pytest.mark.parametrize("name", ["out.jpg", "out.webp", "out.gif", "out"])
def test_a_lossy_name_is_refused(name, tmp_path):
    with pytest.raises(advnoise.InputError, match="lossless"):
        advnoise.attack(grey(), 1, model=linear()).save(tmp_path / name)


@pytest.mark.parametrize("name", ["out.PNG", "out.tif", "out.bmp", "out.jpg"])
@pytest.mark.parametrize("target", [0, 1], ids=["met already", "with noise"])
def test_nothing_that_a_caller_holds_changes_what_is_saved(name, target, tmp_path):
    photo, format = grey(), "jpeg" if "jpg" in name else "png"
    *_, step = advnoise.stream(photo, target, model=linear(), format=format)
    result, pixels = step.result, step.result.image.tobytes()
    for held in photo, result.image, result.original, result.preview().before:
        held.paste("red", (0, 0, 9, 9))
    result.noise[:], step.noise.levels[:] = 99, 99
    assert Image.open(result.save(tmp_path / name)).tobytes() == pixels


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def half(self, file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    result, path = advnoise.attack(grey(), 1, model=linear()), tmp_path / "out.png"
    path.write_bytes(b"old")
    monkeypatch.setattr(Image.Image, "save", half)
    with pytest.raises(advnoise.InputError, match="No space"):
        result.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("format", ["png", "jpeg"])
def test_results_carry_no_metadata(format, tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "SecretCamera"
    exif.get_ifd(0x8825)[1] = "N"
    grey().save(tmp_path / "in.jpg", exif=exif, comment="SecretComment", xmp=b"SecretPlace")
    result = advnoise.attack(tmp_path / "in.jpg", 1, model=linear(), format=format)
    path = result.save(tmp_path / f"out.{format}")
    assert b"Secret" not in path.read_bytes()
    assert not Image.open(path).getexif()
