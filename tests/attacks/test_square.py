import numpy as np
import pytest
import torch
from torchvision.transforms.functional import to_tensor

import advnoise
from tests.support import GRADIENT_METHODS, grey, linear


def service(distance, ending=lambda logits: logits):
    """A function on pictures, and the size of each batch that it was sent."""
    module, batches = linear([distance], [10]).module, []

    def scores(pictures):
        logits = module(torch.stack(list(map(to_tensor, pictures))))
        batches.append(len(pictures))
        return ending(logits).tolist()

    box = advnoise.BlackBox(scores, ["zero", "one"])
    assert batches == [1, 1, 1]
    batches.clear()
    return box, batches


@pytest.mark.parametrize(
    "ending", [lambda z: z, lambda z: z.softmax(1), lambda z: z.softmax(1)[:, 1]]
)
def test_it_reaches_a_target_within_its_radius_and_counts_its_queries(ending):
    box, batches = service(0.2, ending)
    result = advnoise.attack(grey(), "one", "square", box, radius=12.75)
    assert (result.success, result.largest_change, result.queries) == (True, 12, sum(batches))
    assert f"{result.queries} queries" in result.message
    truth = advnoise.classify(result.image, linear([0.2], [10]))[0]
    assert (truth.label, truth.probability) == ("one", pytest.approx(result.probability, abs=1e-5))


@pytest.mark.parametrize("budget", [4, 37, 200])
def test_it_stops_at_its_budget_and_sends_batches(budget):
    box, batches = service(9)
    result = advnoise.attack(grey(), None, "square", box, queries=budget)
    assert not result.success
    assert budget - 1 <= result.queries == sum(batches) <= budget
    assert max(batches) == {4: 1, 37: 4, 200: 8}[budget]


@pytest.mark.parametrize("method", GRADIENT_METHODS)
def test_gradient_methods_refuse_a_black_box_and_name_square(method):
    box, batches = service(1)
    with pytest.raises(advnoise.InputError, match='"square"'):
        advnoise.stream(grey(), None, method, box)
    assert not batches


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda pictures: ["cat"], "row of finite scores"),
        (lambda pictures: [[np.nan, 1]], "row of finite scores"),
        (lambda pictures: [{"label": "cat", "score": 1}], "same order"),
        (lambda pictures: 1 / 0, "ZeroDivisionError"),
        (lambda pictures: [3], "row of finite scores"),
        (lambda pictures: [[0.63, 0.21, 0.04]], "do not sum to 1"),
        ("model.onnx", "function"),
    ],
)
def test_a_function_that_gives_no_scores_is_refused(function, cause):
    with pytest.raises(advnoise.InputError, match=cause):
        advnoise.BlackBox(function)


def test_percentages_are_probabilities_and_a_black_box_can_be_checked():
    box = advnoise.BlackBox(lambda pictures: [[54, 46]] * len(pictures))
    findings = advnoise.check(grey(), 0, model=box)
    assert [finding.probability for finding in findings] == pytest.approx([0.54] * len(findings))
