"""The plane through a photo and its result, on models whose boundaries are known."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import advnoise
from advnoise import InputError
from advnoise.explain.boundary.pictures import Pictures
from advnoise.explain.boundary.run import planes
from advnoise.models import mnist
from advnoise.reports.plane import ALONG, height
from tests.support import ON_PIXELS, SIDE, grey, linear, speckled


def class_at(plane, along, aside):
    (low, high), last = plane.heights, len(plane.classes) - 1
    row = round(last * (high - height(aside)) / (high - low))
    return plane.classes[row, round(last * (along - ALONG[0]) / (ALONG[1] - ALONG[0]))]


class Sphere(nn.Module):
    """Class 2 beyond a distance of 8 from grey, and else class 1 when brighter than it."""

    def forward(self, batch):
        change = batch.flatten(1) - 128 / 255
        scores = torch.zeros(len(batch)), change.sum(1) - 25, 200 * (change.norm(dim=1) - 8)
        return torch.stack(scores, 1)


def test_the_sentence_gives_the_length_at_which_random_noise_changes_the_label():
    model = advnoise.Classifier(Sphere(), ["grey", "bright", "far"], **ON_PIXELS)
    result = advnoise.attack(grey(), "bright", model=model, iterations=8)
    plane = advnoise.boundary(result, model)
    assert plane.crossing.ratio == pytest.approx(8 / result.l2_raw, rel=0.02)
    assert plane.l2 == pytest.approx(result.l2)
    assert f"{plane.crossing.ratio:.0f} times as long" in plane.message
    assert '"grey" becomes "far"' in plane.message
    assert [class_at(plane, 0, share * plane.crossing.ratio) for share in (0.9, 1.1)] == [0, 2]
    edge = 25 * 255 / result.noise.sum()
    assert [class_at(plane, share * edge, 0) for share in (0.95, 1.05)] == [0, 1]
    assert dict(plane.along_noise)[1] == pytest.approx(result.probability)
    assert max(chance for _, chance in plane.along_random) < 0.5


class Tied(Sphere):
    """Class 3 is all but level with class 0, and the least noise puts it ahead."""

    def forward(self, batch):
        twin = (batch - 128 / 255).flatten(1).norm(dim=1).clamp(max=0.1) - 0.01
        return torch.cat([super().forward(batch), twin[:, None]], 1)


def test_a_swap_between_tied_classes_counts_only_if_the_attack_did_no_more():
    model = advnoise.Classifier(Tied(), ["grey", "bright", "far", "twin"], **ON_PIXELS)
    result = advnoise.attack(grey(), "bright", model=model, iterations=8)
    plane = advnoise.boundary(result, model)
    assert plane.crossing.ratio == pytest.approx(8 / result.l2_raw, rel=0.02)
    assert '"grey" (50.2%) and "twin" (49.7%) are close, so a swap does not count' in plane.message
    assert 'never reached "bright"' in plane.message

    model = linear((0.01, 3.0))
    result = advnoise.attack(grey(), model=model, iterations=8)
    plane = advnoise.boundary(result, model, seed=1)  # a direction that leads towards "one"
    assert "the attack only swapped two" in plane.message
    assert plane.crossing.label == "one"


def test_a_black_box_sees_only_real_pictures_few_of_them_before_the_first_plane():
    inner, seen = linear(), []

    def ask(pictures):
        seen.extend(pictures)
        return [inner.see(picture) for picture in pictures]

    box, photo = advnoise.BlackBox(ask), grey()
    result = advnoise.attack(photo, model=box, method="square")
    seen.clear()
    stages = planes(photo, result.perturbation, result, box)
    next(stages)
    assert len(seen) <= 12
    assert seen[:2] == [photo, result.image]
    *_, plane = stages
    assert len(seen) < 33 * 33 / 2
    pictures = Pictures(photo, result.perturbation, 0)
    for along, aside, top in plane.samples:
        assert top == class_at(plane, along, aside) == inner.see(pictures.at(along, aside)).argmax()


def test_it_says_so_when_random_noise_never_changes_the_label():
    model = linear((3.0,), (10,))
    plane = advnoise.boundary(advnoise.attack(grey(), model=model, iterations=8), model)
    assert plane.crossing is None
    assert 'never changed "zero"' in plane.message


@pytest.mark.parametrize("photo", [speckled((330, 250)), Image.new("RGB", (SIDE, SIDE), "white")])
def test_lengths_are_those_of_real_pictures_despite_cells_clipping_and_rounding(photo):
    result = advnoise.attack(photo, "two", model=linear(), iterations=8)
    pictures = Pictures(photo, result.perturbation, 0)
    assert pictures.at(1, 0) == result.image
    for aside in 0.2, 1, 4, pictures.reach:
        noise = (np.asarray(pictures.at(0, aside), float) - np.asarray(photo)) / 255
        assert np.linalg.norm(noise) / result.l2_raw == pytest.approx(aside, rel=0.1)


def test_each_of_several_models_has_its_own_plane():
    names = ["beagle", "pug", "toaster"]
    first = linear((0.1, 0.6)).relabelled(names).changed(name="first")
    second = linear((0.7, 0.5)).relabelled(names[::-1]).changed(name="second")
    result = advnoise.attack(grey(), "pug", model=[first, second], threshold=0.5)
    for member, verdict in enumerate(result.models):
        plane = advnoise.boundary(result, [first, second], member=member)
        assert (plane.model, plane.home) == (verdict.model, ("beagle", "toaster")[member])
        assert dict(plane.along_noise)[1] == pytest.approx(verdict.probability, abs=1e-4)


class Dogs(Sphere):
    """The sphere's classes as beagle, toaster and zebra. A pug leads from a distance of 2."""

    def forward(self, batch):
        pug = (5 * ((batch - 128 / 255).flatten(1).norm(dim=1) - 2)).clamp(max=1)
        logits = torch.full((len(batch), 1000), -99.0)
        logits[:, [162, 859, 340, 254]] = torch.cat([super().forward(batch), pug[:, None]], 1)
        return logits


def test_a_group_is_left_as_a_whole():
    model = advnoise.Classifier(Dogs(), **ON_PIXELS)
    result = advnoise.attack(grey(), model=model, true_label="dog", iterations=8)
    plane = advnoise.boundary(result, model)
    assert plane.labels[class_at(plane, 0, 4 / result.l2_raw)] == "pug"
    assert (plane.home, plane.crossing.label) == ("dog", "zebra")
    assert plane.crossing.ratio == pytest.approx(8 / result.l2_raw, rel=0.02)
    assert dict(plane.along_noise)[1] == pytest.approx(result.probability, abs=1e-4)


def test_a_named_model_is_found_again_and_a_jpeg_result_lies_on_its_plane(tmp_path):
    digit, _ = mnist.held_out()[3]
    result = advnoise.attack(digit, "8", model="digits", format="jpeg")
    plane = advnoise.boundary(result)
    assert dict(plane.along_noise)[1] == pytest.approx(result.probability, abs=1e-4)
    assert "before JPEG" in plane.message
    assert Image.open(plane.save_figure(tmp_path / "why.png")).size == (1920, 1080)


def test_another_model_and_a_result_without_noise_are_refused():
    model = linear()
    result = advnoise.attack(grey(), "one", model=model, iterations=8)
    for wrong in None, linear((2.0, 1.0)), "digits":
        with pytest.raises(InputError, match="model="):
            advnoise.boundary(result, wrong)
    with pytest.raises(InputError, match="No noise"):
        advnoise.boundary(advnoise.attack(grey(), "zero", model=model), model)
