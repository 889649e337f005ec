import io
import random
import re
import zlib

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torch import nn
from torchvision import transforms

import advnoise
from advnoise.models import mnist
from advnoise.stickers.pasting import as_sticker, under_stickers
from advnoise.stickers.photos import split
from advnoise.stickers.run import begin
from advnoise.stickers.scenes import Placement, Scene
from advnoise.stickers.settings import StickerSettings
from tests.support import (
    ASSETS,
    CAT,
    COFFEE,
    GOLDFISH,
    ON_PIXELS,
    RESNET18,
    grey,
    independent_probabilities,
    speckled,
)

COLOURS = ["plain", "green", "magenta"]


class Spotter(nn.Module):
    """Sees "green" or "magenta" wherever a spot has a strong enough such colour."""

    def __init__(self, order=(0, 1, 2), needed=0.5):
        super().__init__()
        self.order, self.needed = list(order), needed

    def forward(self, batch):
        green = batch[:, 1:2] - (batch[:, :1] + batch[:, 2:]) / 2
        spots = nn.functional.avg_pool2d(torch.cat([green, -green], 1), 3, 1).flatten(2)
        scores = (20 * spots).logsumexp(2) - 20 * self.needed - 4
        return nn.functional.pad(scores, (1, 0))[:, self.order]


def spotter(labels=COLOURS, **how):
    return advnoise.Classifier(Spotter(**how), labels, **ON_PIXELS)


@pytest.fixture(scope="module")
def green():
    return advnoise.sticker("green", spotter(), iterations=20)


def test_a_saved_sticker_fools_the_stock_model_on_photos_that_it_never_saw(tmp_path):
    training = begin("goldfish", RESNET18, StickerSettings.checked(0.36, 50))
    list(training.steps())
    saved = training.image().resize((84, 84))
    for number, corner in enumerate([(20, 20), (150, 30), (90, 140)]):
        scene = ImageOps.fit(Image.open(ASSETS / "palace.jpg"), (256, 256))
        turned = saved.rotate(15 * number - 15, Image.Resampling.BICUBIC)
        scene.paste(turned, corner, turned)
        scene.save(tmp_path / "scene.jpg", quality=90)
        assert independent_probabilities(tmp_path / "scene.jpg").argmax() == GOLDFISH


def test_the_rates_are_the_stickers_and_the_controls(green):
    assert (green.success_rate, green.control_rate) == (1, 0)
    assert "40 of 40 scenes" in green.message
    assert "3 photos that it did not train on" in green.message


def test_a_sticker_that_cannot_win_says_so():
    made = advnoise.sticker("green", spotter(needed=2), iterations=5)
    assert (made.success_rate, made.works) == (0, False)


def test_the_control_shows_when_the_photos_are_the_target_anyway():
    made = advnoise.sticker("plain", spotter(), iterations=2)
    assert (made.success_rate, made.control_rate, made.works) == (1, 1, False)


def test_the_rate_is_of_held_out_photos_alone():
    magenta = Image.new("RGB", (64, 64), (255, 0, 255))
    photos = [
        speckled((64, 64), n)
        if n % 2
        else Image.blend(magenta, speckled((8, 8), n).resize((64, 64)), 0.15)
        for n in range(6)
    ]
    # On the speckles, which it trains on, this sticker always wins.
    assert advnoise.sticker("green", spotter(), iterations=20, photos=photos).success_rate < 0.2


@pytest.mark.parametrize(
    ("photos", "counts"),
    [
        (None, (2, 3)),
        (speckled((50, 40)), (1, 5)),
        (np.asarray(speckled((50, 40))), (1, 5)),
        (CAT, (1, 4)),
        ([CAT, str(CAT), Image.open(CAT).resize((300, 200))], (1, 4)),
        ([CAT, COFFEE, ASSETS / "rocket.jpg"], (2, 3)),
        (ASSETS, (2, 3)),
        ((speckled((20, 20), n % 7) for n in range(10**9)), (3, 4)),
    ],
)
def test_no_photo_is_both_trained_and_measured_on(photos, counts):
    found = split(photos, "")
    assert (len(found.training), len(found.held_out)) == counts
    assert not any(photo in found.held_out for photo in found.training)


def test_the_digit_models_get_digits():
    made = advnoise.sticker("1", "digits", size=0.7, iterations=40)
    assert made.success_rate > made.control_rate + 0.25
    assert np.ptp(np.asarray(made.image)[..., :3].astype(int), axis=2).max() <= 1
    assert split(None, "digits").held_out[0] == mnist.held_out()[0][0].convert("RGB")


def test_several_models_must_all_be_won_each_in_its_own_classes():
    reversed_ = spotter(COLOURS[::-1], order=(2, 1, 0))
    assert advnoise.sticker("magenta", [spotter(), reversed_], iterations=20).success_rate == 1
    assert (
        advnoise.sticker("green", [spotter(), spotter(needed=2)], iterations=20).success_rate == 0
    )


def test_any_class_of_a_group_wins():
    dogs = spotter(["toaster", "beagle", "pug"])
    assert advnoise.sticker("dog", dogs, iterations=20).success_rate == 1


def test_a_transform_that_does_not_resize_gets_scenes_of_its_size():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 2))
    model = advnoise.Classifier(module, transform=transforms.ToTensor())
    with torch.inference_mode():
        assert advnoise.sticker(1, model, size=0.8, iterations=30).success_rate > 0.5


@pytest.mark.parametrize("how", [{}, {"size": (40, 64), "crop_mode": "squash", "crop_pct": 0.8}])
def test_a_gradient_is_cut_from_where_the_sticker_lies(how):
    look = advnoise.Classifier(Spotter(), **ON_PIXELS | {"size": 64} | how).preprocess
    pattern = torch.rand(3, 6, 6, generator=torch.Generator().manual_seed(0))
    scene = Scene(grey(200), [Placement(70, 120, 80, angle=25)], 95)
    seen = look(scene.with_sticker(as_sticker(pattern, 80)))
    cut = under_stickers(scene, look, 6, seen)[0]
    inside = torch.stack([cut, pattern])[..., 1:5, 1:5].flatten(1)
    assert inside.corrcoef()[0, 1] > 0.97


def test_the_same_seed_gives_the_same_sticker_even_if_it_is_watched():
    def trained(seed, scenes_watched=0):
        training = begin("green", spotter(), StickerSettings.checked(iterations=3, seed=seed))
        for _ in training.steps():
            random.random(), list(training.wins(training.image(32), scenes_watched))
        return training.image()

    assert trained(0) == trained(0, scenes_watched=1) != trained(1)


def test_the_png_is_the_measured_disc_at_the_stated_width(green, tmp_path):
    green.image.paste((0, 0, 0, 0), (0, 0, 512, 512))
    saved = Image.open(green.save(tmp_path / "s.png", width_cm=5))
    assert np.array_equal(saved, green.image)
    assert (saved.getpixel((5, 5))[3], saved.getpixel((256, 256))[3]) == (0, 255)
    assert saved.width / saved.info["dpi"][0] * 2.54 == pytest.approx(5, abs=0.01)


def test_the_pdf_draws_it_at_the_stated_width(green, tmp_path):
    content = green.save(tmp_path / "s.PDF", width_cm=12.7).read_bytes()
    page = zlib.decompressobj().decompress(content.split(b"stream\n", 1)[1])
    width, height = re.search(rb"(\S+) 0 0 -(\S+) 0 \S+ cm /I1 Do", page).groups()
    assert (float(width), float(height)) == pytest.approx((360, 360), abs=1)


def test_paste_puts_it_where_it_is_told_at_a_share_of_what_the_model_sees(green):
    photo = Image.new("RGB", (400, 200), "white")
    for size, half in (None, 32), (0.5, 50):
        changed = ImageOps.invert(green.paste(photo, x=0.25, y=0.6, size=size)).getbbox()
        assert changed == pytest.approx((100 - half, 120 - half, 100 + half, 120 + half), abs=1)
    assert photo.getcolors() == [(80_000, (255, 255, 255))]


class Rounded(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step = step

    def forward(self, batch):
        return Spotter()(self.step(batch))


def without_gradients(step):
    return advnoise.Classifier(Rounded(step), COLOURS, **ON_PIXELS)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"target": None}, "needs a target"),
        ({"size": 32}, "Size must be a number from 0.05 to 0.8"),
        ({"iterations": 0}, "Iterations must be"),
        ({"photos": []}, "no photos"),
        ({"photos": io.BytesIO(b"text")}, "The picture"),
        ({"photos": 5}, "A photo is a path"),
        ({"model": advnoise.BlackBox(lambda all: [[0, 3, 1]] * len(all), COLOURS)}, "BlackBox"),
        ({"model": without_gradients(torch.Tensor.detach)}, "a step without them"),
        ({"model": without_gradients(torch.round), "iterations": 2}, "gradient of .* is zero"),
    ],
)
def test_bad_input_is_refused_by_its_cause(asked, cause):
    with pytest.raises(advnoise.InputError, match=cause):
        advnoise.sticker(**{"target": "green", "model": spotter()} | asked)
