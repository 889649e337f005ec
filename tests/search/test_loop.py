"""How runs end, and what they say about it."""

import json
import math
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

import advnoise
from advnoise.options import Options
from tests.support import (
    CAT,
    COFFEE,
    GOLDFISH,
    GRADIENT_METHODS,
    ON_PIXELS,
    RESNET18,
    grey,
    independent_probabilities,
    linear,
    speckled,
)

ITERATIONS = Options.checked(targeted=True).iterations


def test_an_unreachable_goal_says_how_far_it_got_and_saves_nothing(tmp_path):
    result = advnoise.attack(grey(), "two", "pgd", linear(), radius=1, iterations=8)
    assert not result.success
    assert 0 < result.l2 <= 1
    assert result.start_probability < result.probability < 0.9
    assert "Not reached" in result.message
    assert "radius" in result.message
    with pytest.raises(advnoise.InputError, match="no verified picture"):
        result.save(tmp_path / "out.png")
    assert not list(tmp_path.iterdir())


class Constant(nn.Module):
    def __init__(self, connected):
        super().__init__()
        self.connected = connected

    def forward(self, batch):
        return torch.tensor([[3.0, 1, 0]]) + (0 * batch.sum() if self.connected else 0)


@pytest.mark.parametrize("connected", [True, False])
@pytest.mark.parametrize("target", [1, None])
@pytest.mark.parametrize("method", GRADIENT_METHODS)
def test_a_zero_gradient_gives_a_finite_failure(method, target, connected):
    model = advnoise.Classifier(Constant(connected), **ON_PIXELS)
    result = advnoise.attack(grey(), target, method, model)
    assert (result.success, result.l2, result.iterations) == (False, 0, 1)
    assert math.isfinite(result.probability)
    assert "gradient is zero" in result.message


def test_a_goal_that_is_already_met_changes_nothing():
    result = advnoise.attack(grey(), "zero", model=linear())
    assert (result.success, result.l2, result.psnr) == (True, 0, math.inf)
    assert result.image.tobytes() == grey().tobytes()
    assert "already" in result.message
    assert result.to_dict()["psnr"] is None


def test_stream_has_a_result_early_and_ends_on_its_figures():
    steps = list(advnoise.stream(CAT, "goldfish", model=RESNET18))
    assert [step.iteration for step in steps] == list(range(1, ITERATIONS + 1))
    sizes = [step.result.l2 for step in steps if step.result]
    assert len(sizes) > ITERATIONS - 10
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[-1] < 0.8 * sizes[0]
    last, result = steps[-1], steps[-1].result
    assert (last.l2, last.probability) == (result.l2, result.probability)
    assert (len(result.history), result.history[-1].l2) == (ITERATIONS, result.l2)


def test_more_iterations_give_less_noise():
    few, many = (advnoise.attack(CAT, 1, model=RESNET18, iterations=n) for n in (15, 60))
    assert few.success
    assert many.l2 < 0.95 * few.l2


def test_only_the_default_iterations_are_extended_for_a_hard_goal():
    model = linear([0.5], [10])
    assert not advnoise.attack(grey(), 1, model=model, step_size=0.1, iterations=40).success
    result = advnoise.attack(grey(), 1, model=model, step_size=0.1)
    assert result.success
    assert result.iterations > 40


def test_overlapping_runs_give_the_same_pixels_as_runs_alone():
    def pixels(photo):
        settings = {"model": RESNET18, "iterations": 5, "survive": True, "seed": 3}
        return advnoise.attack(photo, "goldfish", **settings).image.tobytes()

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(pixels, [CAT, COFFEE]))
    assert together == [pixels(CAT), pixels(COFFEE)]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_works_where_the_caller_has_turned_gradients_off(mode):
    module = linear().module
    with mode():
        assert advnoise.attack(grey(), 1, model=advnoise.Classifier(module, **ON_PIXELS)).success
        assert not torch.is_grad_enabled()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"threshold": math.nan}, "Threshold"),
        ({"threshold": 1}, "Threshold"),
        ({"threshold": "high"}, "Threshold"),
        ({"iterations": 0}, "Iterations"),
        ({"iterations": 2.5}, "whole"),
        ({"step_size": -1}, "Step size"),
        ({"step_size": math.inf}, "Step size"),
        ({"radius": 2}, "no setting"),
        ({"method": "magic"}, "minimal"),
        ({"method": "cw", "survive": True}, "cannot"),
        ({"format": "gif"}, "format"),
        ({"seed": -1}, "Seed"),
        ({"survive": "no"}, "True or False"),
        ({"keep_going": "false"}, "True or False"),
        ({"method": "cw", "hide": True}, "cannot"),
    ],
)
def test_bad_settings_are_refused_before_the_first_step(settings, cause):
    with pytest.raises(advnoise.InputError, match=cause):
        advnoise.stream(grey(), 1, model=linear(), **settings)


def test_a_pause_between_steps_is_not_part_of_the_time(monkeypatch):
    clock, waited = time.perf_counter, []
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + sum(waited))
    for step in advnoise.stream(grey(), 1, model=linear()):
        waited.append(1000)
        assert step.seconds < 1000
    assert 0 < step.result.seconds_to_success <= step.result.seconds


def test_a_result_has_every_field_of_its_json():
    result = advnoise.attack(grey(), 1, "pgd", linear(), 0.7, seed=3, radius=20)
    fields = json.loads(json.dumps(result.to_dict()))
    assert all(hasattr(result, name) for name in fields)
    asked = result.method, result.threshold, result.seed, result.settings["radius"], result.format
    assert asked == ("pgd", 0.7, 3, 20, "png")
    assert (result.survive, result.keep_going) == (False, False)
    assert pickle.loads(pickle.dumps(result.report())).to_dict() == result.to_dict()


def test_a_result_has_its_noise_its_visibility_and_a_figure_for_notebooks():
    result = advnoise.attack(speckled((60, 40)), 1, model=linear())
    assert result.noise.shape == (40, 60, 3)
    assert (np.asarray(result.original) + result.noise == np.asarray(result.image)).all()
    assert result.noise.min() < 0 < result.noise.max()
    louder = advnoise.attack(speckled((60, 40)), 1, "fgsm", linear(), step_size=40)
    assert louder.visibility < result.visibility < 100
    assert "visible" not in result.message
    assert result._repr_png_().startswith(b"\x89PNG")


def test_the_default_methods_step_size_matters_above_the_steps_that_it_takes():
    sizes = {
        advnoise.attack(CAT, 1, model=RESNET18, step_size=s, iterations=6).l2 for s in (1, 2, 3, 5)
    }
    assert len(sizes) == 4


def test_stop_verifies_the_waiting_candidates_and_keeps_the_history():
    steps = []
    steps += advnoise.stream(CAT, "goldfish", model=RESNET18, stop=lambda: len(steps) == 11)
    early, result = steps[-2].result, steps[-1].result
    assert result.message.startswith("Stopped with the best so far. Reached")
    assert len(result.history) == 12 > len(early.history)
    assert result.l2 < 0.9 * early.l2
    assert independent_probabilities(result.image)[GOLDFISH] >= 0.9


def test_a_miss_with_the_target_on_top_says_that_only_probability_is_lacking():
    result = advnoise.attack(grey(), "one", "pgd", linear(), radius=4.5, iterations=30)
    assert not result.success
    assert '"one" is on top, but it got only' in result.message
