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


def mostly(usual, odd):
    return st.integers(0, 11).flatmap(lambda n: odd if n == 7 else usual)


@seeded
@given(
    size=st.tuples(*[mostly(st.integers(16, 300), st.integers(1, 1200))] * 2),
    mode=st.sampled_from(MODES),
    options=st.fixed_dictionaries(
        {
            "target": mostly(st.none() | st.integers(0, 3), st.integers() | st.text(max_size=4)),
            "method": st.sampled_from(list(METHODS)),
            "threshold": mostly(st.none() | st.floats(0, 0.999), st.floats()),
            "step_size": mostly(st.none() | st.floats(1e-9, 255), st.floats()),
            "iterations": mostly(st.integers(1, 8), st.integers(-1, 0)),
            "keep_going": st.booleans(),
            "survive": mostly(st.just(False), st.just(True)),
            "format": st.sampled_from(["png", "jpeg"]),
        }
    ),
)
def test_a_verified_file_an_honest_failure_or_an_input_error(size, mode, options, tmp_path_factory):
    photo = (
        speckled(size).convert("L").convert(mode)
        if mode == "I;16"
        else speckled(size).convert(mode)
    )
    try:
        result = advnoise.attack(photo, model=MODEL, **options)
    except advnoise.InputError as error:
        assert str(error)
        return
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
