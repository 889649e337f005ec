"""The default method, on models whose boundaries are far away."""

import pytest
import torch

import advnoise
from tests.evaluation.support import some_digits
from tests.support import CAT, RESNET18, grey, linear


@pytest.mark.parametrize("distance", [0.4, 2, 10])
def test_it_lands_on_a_boundary_at_any_distance(distance):
    result = advnoise.attack(grey(), "one", model=linear([distance], [5 / distance]), threshold=0)
    assert result.success and result.options.iterations == 56
    assert distance <= result.l2_raw <= 1.03 * distance


def test_it_takes_the_nearest_boundary_and_not_the_runner_up():
    result = advnoise.attack(grey(), model=linear(distances=(1.0, 0.8), slopes=(2, 20)))
    assert (result.label, result.l2_raw) == ("two", pytest.approx(0.8, rel=0.02))


@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_no_digit_of_the_robust_model_falls_to_evaluate_at_a_tenth_less(norm):
    for picture, label in some_digits(3):
        result = advnoise.attack(picture, model="digits-robust", norm=norm)
        size = result.l2_raw / 3**0.5 if norm == "l2" else result.largest_change / 255
        less = advnoise.evaluate([(picture, label)], "digits-robust", 0.9 * size, norm)
        assert result.success and less.right(0.9 * size) == 1


@pytest.mark.parametrize("levels", [1, 3, 40])
def test_in_linf_it_finds_the_fewest_whole_levels(levels):
    (layer,) = (m for m in linear([1], [1]).module.modules() if isinstance(m, torch.nn.Linear))
    distance = (levels - 0.3) / 255 * layer.weight[1].abs().sum().item()
    result = advnoise.attack(grey(), model=linear([distance], [5 / distance]), norm="L∞")
    assert (result.success, result.largest_change, result.norm) == (True, levels, "linf")
    assert f"L∞ {levels}/255" in result.message
    assert "--norm linf" in " ".join(result.options.flags())


@pytest.mark.parametrize("asked", [{"method": "cw"}, {"survive": True}, {"norm": "l1"}])
def test_a_norm_that_cannot_be_had_is_refused(asked):
    with pytest.raises(advnoise.InputError, match=r"l2|linf"):
        advnoise.stream(grey(), model=linear(), **{"norm": "linf"} | asked)


def test_a_last_noise_that_just_misses_is_nudged_rather_than_given_up():
    asked = {"threshold": 0, "step_size": 4, "iterations": 21}
    result = advnoise.attack(CAT, "goldfish", model=RESNET18, **asked)
    assert result.success and result.l2 < 1.06 * result.history[-2].l2
