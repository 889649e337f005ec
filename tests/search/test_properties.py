"""Seeded property tests."""

import math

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


@seeded
@given(options=valid_runs(), mode=st.sampled_from(MODES))
def test_valid_input_gives_a_verified_file_or_an_honest_miss(options, mode, tmp_path_factory):
    options = dict(options)
    size = options.pop("size")
    photo = speckled(size).convert("L" if mode == "I;16" else "RGB").convert(mode)
    result = advnoise.attack(photo, model=MODEL, **options)
    picture = result.image
    if result.success:
        picture = Image.open(result.save(tmp_path_factory.getbasetemp() / f"p.{options['format']}"))
    assert picture.size == size
    top = advnoise.classify(picture, MODEL)
    chances = {prediction.index: prediction.probability for prediction in top}
    if result.target_index is None:
        label = advnoise.classify(photo, MODEL)[0].index
        on_top, probability = top[0].index != label, 1 - chances[label]
    else:
        on_top, probability = top[0].index == result.target_index, chances[result.target_index]
    assert result.probability == pytest.approx(probability, abs=1e-9)
    assert not result.success or (on_top and probability >= result.options.threshold)
    assert result.success or result.message.startswith("Not reached")
    distance = np.linalg.norm(difference(picture, advnoise.load_photo(photo))) / 255
    assert result.l2_raw == pytest.approx(distance)
    assert all(math.isfinite(record.l2 + record.probability) for record in result.history)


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
