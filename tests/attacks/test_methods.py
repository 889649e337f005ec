"""On a linear classifier the nearest boundary is known, so each method's answer can be judged."""

import math

import numpy as np
import pytest
import torch
from PIL import Image

import advnoise
from advnoise.methods import METHODS
from tests.support import (
    ON_PIXELS,
    RESNET18,
    SIDE,
    difference,
    grey,
    independent_probabilities,
    linear,
    small_network,
)

SCALE = 256 / SIDE
# A linear model's gradient has one length everywhere, and the photo is an eighth of the reference.
SETTINGS = {
    "minimal": {},
    "cw": {},
    "deepfool": {},
    "gradient-ascent": {"step_size": 0.1},
    "pgd": {"step_size": 0.1, "radius": 20},
    "pgd-linf": {"step_size": 0.2, "radius": 10},
    "fgsm": {"step_size": 4},
}


def allowance(method):
    """A signed step is 1.25 times as long as the shortest, and takes whole levels."""
    return 1.8 if method in ("fgsm", "pgd-linf") else 1.07


@pytest.mark.parametrize("method", SETTINGS)
def test_without_a_target_it_just_crosses_the_nearest_boundary(method):
    result = advnoise.attack(grey(), None, method, linear(), **SETTINGS[method])
    assert result.success
    assert result.label == "one"
    assert 0.5 <= result.l2_raw <= 0.5 * allowance(method)
    assert result.l2 == pytest.approx(result.l2_raw * SCALE)


@pytest.mark.parametrize("method", SETTINGS)
def test_with_a_target_it_goes_as_far_as_the_threshold_needs(method):
    needed = 0.4 + math.log(9) / 10
    result = advnoise.attack(grey(), "one", method, linear([0.4], [10]), **SETTINGS[method])
    assert result.success
    assert result.probability >= 0.9
    assert needed <= result.l2_raw <= needed * allowance(method)


@pytest.mark.parametrize("distance", [0.004, 0.02])
def test_minimal_moves_the_fewest_values_at_once_when_most_round_to_zero(distance):
    model = linear([distance], [100])
    (layer,) = (each for each in model.module.modules() if isinstance(each, torch.nn.Linear))
    gains = layer.weight[1].abs().sort(descending=True).values.cumsum(0) / 255
    fewest = int((gains < 100 * distance).sum()) + 1
    result = advnoise.attack(grey(), None, model=model, iterations=2)
    assert result.success
    assert fewest <= np.abs(difference(result.image, grey())).sum() <= 1.02 * fewest + 2


def test_deepfool_takes_the_nearest_boundary_not_the_runner_up():
    model = linear(distances=(1.0, 0.4), slopes=(2, 20))
    assert advnoise.classify(grey(), model)[1].label == "one"
    result = advnoise.attack(grey(), None, "deepfool", model)
    assert (result.label, result.iterations) == ("two", 1)
    assert result.l2_raw == pytest.approx(0.4 * 1.02, rel=0.03)


def test_gradient_ascent_steps_by_epsilon_times_the_gradient():
    result = advnoise.attack(
        grey(), "one", "gradient-ascent", linear([5], [10]), step_size=6.4, iterations=1
    )
    assert result.l2_raw == pytest.approx(6.4 * 10 / SCALE**2, rel=0.01)


@pytest.mark.parametrize("radius", [1, 2, 6])
def test_pgd_stays_in_its_ball_after_rounding(radius):
    settings = {"radius": radius, "step_size": 1, "iterations": 12, "keep_going": True}
    result = advnoise.attack(grey(), "one", "pgd", linear([0.4], [10]), **settings)
    assert result.iterations == 12
    assert 0.9 * radius < result.l2 <= radius + 1e-6


def test_pgd_linf_stays_within_its_levels():
    settings = {"radius": 2.7, "step_size": 1, "iterations": 6}
    assert advnoise.attack(grey(), "two", "pgd-linf", linear(), **settings).largest_change == 2


def test_fgsm_moves_every_value_once():
    result = advnoise.attack(grey(), "two", "fgsm", linear(), step_size=3, iterations=50)
    assert set(np.unique(difference(result.image, grey()))) == {-3, 3}
    assert (result.success, len(result.history)) == (False, 1)
    assert "seldom" in result.message


def test_pgd_follows_a_tiny_gradient():
    settings = {"step_size": 1, "iterations": 3, "threshold": 0}
    *_, last = advnoise.stream(grey(), "one", "pgd", linear([1e22], [1e-25]), **settings)
    assert last.iteration == 3
    steps = advnoise.stream(grey(), "one", "pgd", linear([1e22], [1e-25]), **settings)
    assert next(steps).l2 == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("colour", ["black", "white"])
@pytest.mark.parametrize("method", ["cw", "minimal", "deepfool"])
def test_pure_black_and_white_can_move(method, colour):
    photo, model = Image.new("RGB", (SIDE, SIDE), colour), linear([0.4], [10])
    result = advnoise.attack(photo, None, method, model)
    assert result.success
    assert 0 < result.l2_raw < 3


def test_keep_going_returns_a_more_confident_picture():
    settings = SETTINGS["pgd"] | {"step_size": 0.5, "iterations": 30}
    first = advnoise.attack(grey(), "one", "pgd", linear(), **settings)
    last = advnoise.attack(grey(), "one", "pgd", linear(), keep_going=True, **settings)
    assert first.iterations < last.iterations == 30
    assert first.probability < 0.96 < 0.999 < last.probability


@pytest.mark.parametrize("iterations", [None, 3])
def test_default_steps_can_reach_the_edge_of_any_ball(iterations):
    far = {"model": linear([99], [1]), "iterations": iterations, "keep_going": True}
    assert advnoise.attack(grey(), 1, "pgd-linf", radius=77, **far).largest_change == 77
    assert advnoise.attack(grey(), 1, "pgd", radius=90, **far).l2 > 89


@pytest.mark.parametrize("colour", ["black", "white"])
def test_cw_reaches_a_target_from_a_plain_picture(colour):
    result = advnoise.attack(Image.new("RGB", (256, 256), colour), "goldfish", "cw", RESNET18)
    assert independent_probabilities(result.image)[1] >= 0.9


class OutOfReach(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.network = small_network()

    def forward(self, batch):
        return (30 * self.network(batch)).sin() + torch.tensor([3, 0, 0, 0])


@pytest.mark.parametrize(
    ("method", "setting"),
    [(method, setting) for method in METHODS.values() for setting in method.settings],
    ids=lambda value: value.name,
)
def test_each_slider_changes_the_run_along_its_whole_range(method, setting):
    """A limit can only change a run that meets it, so the goal is out of reach."""
    model, (low, high, step) = advnoise.Classifier(OutOfReach(), **ON_PIXELS), setting.slider
    is_limit = setting.name == method.limit
    values = np.linspace(low, min(high, 500), 2 if is_limit else 5)
    shorter = {method.limit: 20} if method.limit else {}
    runs = set()
    for value in values:
        asked = shorter | {setting.name: round(value / step) * step}
        result = advnoise.attack(grey(), 1, method.name, model, **asked)
        runs.add(tuple((record.l2, record.probability) for record in result.history))
    assert len(runs) == len(values)
    assert not is_limit or value - 1 <= max(result.iterations, result.queries)
