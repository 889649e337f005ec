"""Groups and true labels, from the words typed to the file saved."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from typer.testing import CliRunner

import advnoise
from advnoise.cli import cli
from tests.support import CAT, ON_PIXELS, RESNET18, SIDE, grey, independent_probabilities

DOGS, CATS = range(151, 269), range(281, 288)
BEAGLE, PUG, TIGER_CAT, EGYPTIAN_CAT, TOASTER = 162, 254, 282, 285, 859


def linear_imagenet(logits):
    """These logits at `grey()`, with the other classes far behind."""
    layer = nn.Linear(3 * SIDE * SIDE, 1000).requires_grad_(False)
    directions = torch.randn(len(logits), 3 * SIDE * SIDE, generator=torch.manual_seed(0))
    layer.weight[:], layer.bias[:] = 0, -30
    layer.weight[list(logits)] = nn.functional.normalize(directions) * 10
    layer.bias[list(logits)] = torch.tensor(list(logits.values()))
    layer.bias -= layer.weight.sum(1) * 128 / 255
    return advnoise.Classifier(nn.Sequential(nn.Flatten(), layer), **ON_PIXELS), layer


def probabilities(layer, file):
    pixels = torch.tensor(np.array(Image.open(file))).permute(2, 0, 1).flatten() / 255
    return layer(pixels).softmax(0)


@pytest.fixture(scope="module")
def cat():
    return linear_imagenet({EGYPTIAN_CAT: 0.0, TIGER_CAT: -1, TOASTER: -4, BEAGLE: -6, PUG: -6})


def run(*arguments):
    ended = CliRunner().invoke(cli, [*map(str, arguments), "--json"], catch_exceptions=False)
    return ended.exit_code, [json.loads(line) for line in ended.stdout.splitlines()]


def test_a_group_reaches_the_threshold_together(cat, tmp_path):
    model, layer = cat
    result = advnoise.attack(grey(), "dogs", model=model, threshold=0.9)
    result.save(tmp_path / "dog.png")
    chances = probabilities(layer, tmp_path / "dog.png")
    assert (result.success, result.target, result.target_index) == (True, "dog", None)
    assert result.label_index == chances.argmax() and result.label_index in DOGS
    assert chances.max() < 0.9 <= chances[DOGS].sum() == pytest.approx(result.probability)
    assert result.label in result.message


def test_a_group_must_hold_the_top_class_too(tmp_path):
    model, layer = linear_imagenet({TOASTER: 0.0, BEAGLE: -0.3, PUG: -0.3})  # dogs: 60%
    result = advnoise.attack(grey(), "dog", model=model, threshold=0.5)
    result.save(tmp_path / "dog.png")
    assert result.success
    assert probabilities(layer, tmp_path / "dog.png").argmax() in DOGS


def test_another_cat_is_no_success_when_the_true_label_is_cat(cat, tmp_path):
    model, layer = cat
    easy = advnoise.attack(grey(), model=model)
    assert (easy.success, easy.label_index) == (True, TIGER_CAT)
    assert not advnoise.check(easy.image, model=model, true_label="cat")[0].holds
    result = advnoise.attack(grey(), model=model, true_label="a cat")
    result.save(tmp_path / "other.png")
    assert (result.success, result.true_label) == (True, "cat")
    assert probabilities(layer, tmp_path / "other.png").argmax() not in CATS


def test_compare_takes_a_true_label(cat, tmp_path, monkeypatch):
    monkeypatch.setattr("advnoise.models.conversion.load_model", lambda _: cat[0])
    grey().save(tmp_path / "grey.png")
    status, rows = run("compare", tmp_path / "grey.png", "--true-label", "cats")
    assert (status, {row["true_label"] for row in rows}) == (0, {"cat"})
    assert not any(row["label_index"] in CATS for row in rows if row["success"])


def test_the_command_turns_a_cat_into_a_dog(tmp_path):
    saved, model = tmp_path / "dog.png", ("--model", RESNET18)
    status, (row,) = run("attack", CAT, "-t", "a dog", "-o", saved, "--method", "pgd", *model)
    chances = independent_probabilities(saved)
    assert (status, row["target"], row["label_index"]) == (0, "dog", chances.argmax())
    assert chances.argmax() in DOGS and chances[DOGS].sum() >= row["threshold"]
    status, (row,) = run("check", saved, "--true-label", "dog", *model)
    assert (status, row["holds"]) == (1, False)


def test_the_command_lists_a_group_and_then_its_classes():
    _, (group, *rows) = run("labels", "bears")
    assert group == {"index": None, "label": "bear", "indices": [294, 295, 296, 297]}
    assert rows[0] == {"index": 294, "label": "brown bear"}
    assert [row["index"] for row in rows[:4]] == group["indices"]
