"""Comparisons, prices, checks, heat maps and figures."""

import io
import math

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch import nn

import advnoise
from advnoise.explain.comparisons import price_steps
from advnoise.explain.grad_cam import grad_cam
from advnoise.reports.sentences import summary
from advnoise.search.result import outcomes
from tests.support import (
    CAT,
    GOLDFISH,
    GRADIENT_METHODS,
    ON_PIXELS,
    RESNET18,
    grey,
    independent_probabilities,
    linear,
    speckled,
)


def test_compare_runs_every_method_on_the_same_goal():
    results = list(advnoise.compare(grey(), "one", linear([0.2], [20]), threshold=0.6))
    assert [result.options.method for result in results] == GRADIENT_METHODS
    assert all(result.success and result.probability >= 0.6 for result in results)


def test_prices_follow_the_known_curve_at_under_three_runs():
    results = advnoise.price_of_confidence(grey(), "one", linear([0.4], [10]))
    assert (results[0].options.threshold, results[-1].options.threshold) == (0.5, 0.999)
    for result in results:
        odds = result.options.threshold / (1 - result.options.threshold)
        assert result.success
        assert result.l2_raw == pytest.approx(0.4 + math.log(odds) / 10, rel=0.04)
    assert sum(result.iterations for result in results) < 3 * results[-1].options.iterations


def test_check_reports_the_real_edits():
    picture = advnoise.attack(CAT, "goldfish", "pgd", RESNET18).image
    found = {f.edit: f for f in advnoise.check(picture, "goldfish", CAT, RESNET18)}
    assert {"Half size, then JPEG 75", "Squashed", "Resized as a uint8 tensor"} < set(found)
    assert summary(list(found.values())).startswith("It holds as saved, and holds for ")
    assert "of 7 ways of sharing, 0 of 7 framings" in summary(list(found.values()))
    assert found["As saved"].holds
    assert not found["JPEG 50"].holds
    assert "cat" in found["JPEG 50"].clean.label or found["JPEG 50"].clean.label == "tabby"
    shared = io.BytesIO()
    picture.save(shared, "jpeg", quality=90)
    expected = float(independent_probabilities(shared)[GOLDFISH])
    assert found["JPEG 90"].probability == pytest.approx(expected, abs=1e-4)


def test_check_without_a_target_needs_the_original():
    model = linear()
    picture = advnoise.attack(grey(), model=model).image
    assert advnoise.check(picture, original=grey(), model=model)[0].holds
    assert not advnoise.check(grey(), original=grey(), model=model)[0].holds
    with pytest.raises(advnoise.InputError, match="original"):
        advnoise.check(picture, model=model)


def test_grad_cam_lights_up_where_the_evidence_is():
    module = nn.Sequential(nn.Conv2d(3, 3, 4, 4, bias=False), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    module[0].weight.data[:] = torch.eye(3)[:, :, None, None]
    photo = Image.new("RGB", (32, 32), "blue")
    photo.paste("red", (16, 0, 32, 8))
    expected = np.zeros((8, 8))
    expected[:2, 4:] = 1
    np.testing.assert_allclose(
        grad_cam(advnoise.Classifier(module, **ON_PIXELS), photo, 0), expected
    )


@pytest.mark.parametrize(
    ("name", "side"), [("test_vit", 10), ("test_convnext", 5), ("test_efficientnet", 5)]
)
def test_grad_cam_finds_each_architectures_last_map(name, side):
    torch.manual_seed(0)
    classifier = advnoise.Classifier(timm.create_model(name), size=160)
    heats = [grad_cam(classifier, speckled((200, 200)), index) for index in range(4)]
    assert heats[0].shape == (side, side)
    assert np.max(heats) == 1


def test_a_figure_takes_any_label_as_text(tmp_path):
    model = advnoise.Classifier(linear().module, ["$\\bad{$", "<b>$x$", "c"], **ON_PIXELS)
    result = advnoise.attack(grey(), 1, model=model)
    assert Image.open(result.save_figure(tmp_path / "f.png")).size == (1920, 1080)
    assert result.save_figure(tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")


def test_a_missed_threshold_leaves_the_lower_ones_a_whole_run():
    module = nn.Sequential(linear([0.4], [10]).module, nn.Hardtanh(-99, 6))  # 0.9975 at most
    *lower, top = advnoise.price_of_confidence(grey(), 1, advnoise.Classifier(module, **ON_PIXELS))
    assert not top.success
    assert all(result.success for result in lower)
    assert (
        lower[-1].l2
        == advnoise.attack(grey(), 1, None, advnoise.Classifier(module, **ON_PIXELS), 0.99).l2
    )


def test_each_finding_without_a_target_is_against_its_own_clean_label():
    photo, model = speckled((64, 64)), linear([0.02, 0.03])
    findings = advnoise.check(photo, original=photo, model=model)
    assert len({finding.clean.index for finding in findings}) > 1
    assert not any(finding.holds for finding in findings)


def test_a_lower_threshold_never_costs_more_even_when_surviving():
    brightness = nn.Linear(3, 1).requires_grad_(False)  # which every edit keeps
    brightness.weight[:], brightness.bias[:] = 400, -620
    module = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), brightness)
    model = advnoise.Classifier(module, **ON_PIXELS)
    steps = price_steps(grey(), model, model.labels.aim(1), survive=True)
    sizes = [result.l2 for result in outcomes(steps) if result.success]
    assert len(sizes) == 6
    assert sizes == sorted(sizes, reverse=True)
