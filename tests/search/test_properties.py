"""Seeded property tests."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import advnoise
from advnoise.methods import METHODS
from advnoise.models.preprocessing.standard import Standard
from advnoise.noise.grid import Grid
from advnoise.noise.resizer import Resizer
from tests.support import ON_PIXELS, difference, small_network, speckled

seeded = settings(derandomize=True, deadline=None, max_examples=120, database=None)
MODEL = advnoise.Classifier(small_network(), **ON_PIXELS | {"crop_pct": 0.8, "std": [0.05] * 3})
MODES = ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16", "I", "F", "YCbCr", "HSV"]


VALID = {
    "size": st.tuples(st.integers(16, 300), st.integers(16, 300)),
    "target": st.none() | st.integers(0, 3),
    "threshold": st.none() | st.floats(0, 0.999),
    "keep_going": st.booleans(),
    "format": st.sampled_from(["png", "jpeg"]),
}
INVALID = {
    "size": st.tuples(st.integers(1, 15), st.integers(1, 1200)) | st.just((16, 801)),
    "target": st.integers(min_value=4) | st.integers(max_value=-1) | st.text("xyz?", max_size=4),
    "threshold": st.floats().filter(lambda value: not 0 <= value < 1),
    "step_size": st.floats().filter(lambda value: not 1e-9 <= value <= 255),
    "iterations": st.integers(max_value=0) | st.just(10**400),
    "keep_going": st.text(),
    "survive": st.sampled_from(["no", "False", 2]),
    "format": st.sampled_from(["gif", "webp"]),
}


@st.composite
def valid_runs(draw):
    method = METHODS[draw(st.sampled_from(list(METHODS)))]
    own = {"step_size": st.none() | st.floats(1e-9, 255), "iterations": st.integers(1, 8)}
    if not method.needs_gradients:
        own = {"queries": st.integers(4, 30)}
    if method.can_survive:
        own["survive"] = st.sampled_from([False, False, False, True, "screenshots"])
        own["hide"] = st.none() | st.booleans()
    return draw(st.fixed_dictionaries(VALID | own)) | {"method": method.name}


@seeded
@given(options=valid_runs(), spoilt=st.sampled_from(list(INVALID)), data=st.data())
def test_one_invalid_argument_is_refused_at_once(options, spoilt, data):
    options = options | {spoilt: data.draw(INVALID[spoilt])}
    with pytest.raises(advnoise.InputError):
        advnoise.stream(Image.new("RGB", options.pop("size")), model=MODEL, **options)


def test_valid_input_gives_a_verified_file_or_an_honest_miss(tmp_path):
    successes = Counter()

    @seeded
    @given(options=valid_runs(), mode=st.sampled_from(MODES))
    def attack(options, mode):
        result = checked_attack(options, mode, tmp_path)
        successes[result.success] += result.l2_raw > 0

    attack()
    # Without runs of both kinds that added noise, the checks would hold for want of a case.
    assert min(successes[True], successes[False]) >= 10


def checked_attack(options, mode, folder):
    options = dict(options)
    size = options.pop("size")
    photo = speckled(size).convert("L" if mode == "I;16" else "RGB").convert(mode)
    result = advnoise.attack(photo, model=MODEL, **options)
    picture = result.image
    if result.success:
        picture = Image.open(result.save(folder / f"p.{options['format']}"))
    assert picture.size == size
    chances = {each.index: each.probability for each in advnoise.classify(picture, MODEL)}
    wanted = {result.target_index}
    if result.target_index is None:
        wanted = chances.keys() - {advnoise.classify(photo, MODEL)[0].index}
    best, rival = (max(map(chances.get, some)) for some in (wanted, chances.keys() - wanted))
    probability, threshold = sum(map(chances.get, wanted)), result.options.threshold
    assert result.probability == pytest.approx(probability, abs=1e-9)
    if result.success:
        assert best > rival
        assert probability >= threshold
    else:
        assert result.message.startswith("Not reached")
        # A picture that clearly meets the goal can miss only because an edit or a resize undoes it.
        clearly_met = best > 1.01 * rival and probability > 1.01 * threshold
        assert not clearly_met or "undoes it" in result.message
    distance = np.linalg.norm(difference(picture, advnoise.load_photo(photo))) / 255
    assert result.l2_raw == pytest.approx(distance)
    assert all(math.isfinite(record.l2 + record.probability) for record in result.history)
    return result


@seeded
@given(
    size=st.tuples(st.integers(16, 500), st.integers(16, 500)),
    kept=st.sampled_from([(32, 32), (24, 40), (33, 33)]),
    interpolation=st.sampled_from(["bilinear", "bicubic", "lanczos"]),
    crop_pct=st.sampled_from([0.7, 0.875, 1, 1.15]),
    crop_mode=st.sampled_from(["center", "squash", "border"]),
)
def test_the_grid_predicts_the_real_pipeline(size, kept, interpolation, crop_pct, crop_mode):
    preprocess = Standard.checked(3, kept, crop_pct, interpolation, 0, 1, crop_mode)
    photo = speckled(size).point(lambda value: 64 + value // 2)
    grid = Grid.seen_by(photo, [preprocess])
    resizer = Resizer(grid, preprocess, preprocess(photo))
    levels = torch.randint(-20, 21, grid.pixels.shape, generator=torch.Generator().manual_seed(0))
    noise = levels / 255
    real = preprocess(grid.perturbation(noise).add_to(photo))
    error = (resizer.model_input(noise) - real).abs() * 255
    assert error.mean() < 0.15  # ties, which Pillow breaks in fixed point
    assert error.max() < 2.01
    assert (preprocess(photo) + resizer.effect(noise) - real).abs().max() * 255 < 3
