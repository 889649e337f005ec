"""The two digit models side by side: one digit's attack, drawings, and the stored curves."""

import hashlib
import json

import numpy as np
import pytest
from PIL import Image

import advnoise
from advnoise.evaluation.schedule import REVISION
from advnoise.explain import defence
from advnoise.images.handwriting import as_mnist
from advnoise.models import mnist
from advnoise.models.sources import digits
from advnoise.reports.defence import BUDGETS, accuracies

DRAWN = {
    1: [[(50, 0), (48, 100)]],
    4: [[(15, 0), (0, 55), (70, 55)], [(55, 0), (52, 100)]],
    7: [[(0, 0), (70, 0), (25, 100)]],
}


def test_the_curves_are_of_these_weights_and_this_attack():
    stored = json.loads(mnist.CURVES.read_text("utf-8"))
    assert stored["attack_revision"] == REVISION, "Run scripts/digit_curves.py."
    for name, budget in zip(digits.NAMES, (0.14, 0.34), strict=True):
        weights = (mnist.FOLDER / f"{name}.pt").read_bytes()
        assert stored["models"][name]["sha256"] == hashlib.sha256(weights).hexdigest()
        curve, again = accuracies()[name], advnoise.evaluate("digits", model=name, eps=budget)
        assert tuple(curve) == BUDGETS
        assert curve[0] == again.clean_accuracy
        assert curve[budget] == pytest.approx(again.robust_accuracy[budget], abs=0.015)


def test_a_verdict_is_true_of_its_picture_which_keeps_to_the_budget():
    digit, truth = mnist.held_out()[3]
    attempts = [defence.attempt(name, digit, truth, 0.2) for name in digits.NAMES]
    assert [attempt.fooled for attempt in attempts] == [True, False]
    for attempt in attempts:
        top = advnoise.classify(Image.fromarray(attempt.picture), attempt.model)[0]
        assert (top.index, top.probability) == (attempt.label, pytest.approx(attempt.probability))
        assert (attempt.picture - attempt.noise == np.asarray(digit)).all()
        assert 0 < np.abs(attempt.noise).max() <= 0.2 * 255
    plain, robust = (min(defence.fooling_budgets(name, digit, truth)) for name in digits.NAMES)
    assert plain <= 0.2 < robust


@pytest.mark.parametrize("truth", DRAWN)
def test_a_drawing_is_set_out_as_in_mnist_wherever_and_however_large_it_was(truth):
    digit = as_mnist(DRAWN[truth])
    elsewhere = [[(900 + 3 * x, 3 * y) for x, y in stroke] for stroke in DRAWN[truth]]
    ink = np.asarray(digit, float)
    assert np.abs(ink - np.asarray(as_mnist(elsewhere))).mean() < 1
    left, top, right, bottom = digit.getbbox()
    assert max(right - left, bottom - top) == 20
    centre = [np.average(range(28), weights=ink.sum(axis)) for axis in (0, 1)]
    assert centre == pytest.approx([14, 14], abs=0.5)
    masses = [np.asarray(real).sum() for real, label in mnist.held_out() if label == truth]
    assert min(masses) < ink.sum() < max(masses)
    assert defence.reading(digit) == truth


def test_a_dot_is_no_digit():
    for strokes in [], [[]], [[(3, 3), (3, 3)]]:
        with pytest.raises(advnoise.InputError, match="Draw a digit"):
            as_mnist(strokes)
