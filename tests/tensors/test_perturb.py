"""These run on a GPU where there is one."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.overrides import TorchFunctionMode

import advnoise
from advnoise import InputError
from advnoise.methods import METHODS
from advnoise.models import mnist
from tests.evaluation.support import Wrapped, network

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
ORDERS = {"l2": 2, "linf": math.inf}


def digits(count):
    with np.load(mnist.HELD_OUT) as arrays:
        levels, labels = (torch.tensor(arrays[name][:count]) for name in ("pictures", "labels"))
    return (levels[:, None] / 255).to(DEVICE), labels.to(DEVICE)


def plain():
    return network().to(DEVICE)


def norms(noise, norm):
    return noise.flatten(1).double().norm(ORDERS[norm], 1)


def linear_case(norm, count=24):
    """A module, pictures, their classes, and each one's distance to the nearest boundary."""
    torch.manual_seed(0)
    layer = nn.Linear(3 * 16 * 16, 5).requires_grad_(False)
    layer.weight[:] = layer.weight - layer.weight.mean(1, keepdim=True)
    layer.weight *= 30 * torch.tensor([[1], [1], [1], [2], [0.5]])
    inputs = torch.randint(90, 166, (count, 3, 16, 16)) / 255
    logits = layer(inputs.flatten(1))
    labels = logits.argmax(1)
    slopes = (layer.weight[labels][:, None] - layer.weight).norm(2 if norm == "l2" else 1, 2)
    nearest = ((logits.amax(1, True) - logits) / slopes).nan_to_num(9).amin(1)
    return [
        each.to(DEVICE) for each in (nn.Sequential(nn.Flatten(), layer), inputs, labels, nearest)
    ]


@pytest.mark.parametrize(
    ("method", "norm", "allowance"),
    [
        ("minimal", "l2", 1.03),
        ("cw", "l2", 1.2),
        ("minimal", "linf", 1.05),
        ("deepfool", "l2", 1.05),
        ("deepfool", "linf", 1.05),
    ],
)
def test_each_picture_gets_its_own_nearest_boundary(method, norm, allowance):
    module, inputs, labels, nearest = linear_case(norm)
    asked = (
        {"c": 0.01, "step_size": 0.001} if method == "cw" else {}
    )  # these boundaries are very near
    found = advnoise.perturb(module, inputs, labels, method, norm=norm, rounded=False, **asked)
    assert found.success.all()
    assert (found.distance >= 0.999 * nearest).all()
    assert found.distance.sum() <= allowance * nearest.sum()


@pytest.mark.parametrize("norm", ORDERS)
def test_pgd_breaks_the_pictures_whose_boundary_is_within_eps(norm):
    module, inputs, labels, nearest = linear_case(norm)
    eps = nearest.quantile(0.5).item()
    found = advnoise.perturb(module, inputs, labels, "pgd", norm=norm, eps=eps, rounded=False)
    assert not found.success[nearest > eps].any()
    assert found.success[nearest < 0.8 * eps].all()
    assert (found.distance[~found.success] > 0.99 * eps).all()


@pytest.mark.parametrize("targeted", [False, True])
@pytest.mark.parametrize(
    ("method", "norm"),
    [
        (method, norm)
        for method in METHODS
        for norm in ORDERS
        if (method, norm) not in {("cw", "linf"), ("pgd-linf", "l2")}
    ],
)
def test_what_is_reported_is_true_of_the_pictures(method, norm, targeted):
    module, (inputs, labels), eps = plain(), digits(12), {"l2": 3, "linf": 0.2}[norm]
    labels = (labels + 3) % 10 if targeted else labels
    asked = {"targeted": targeted, "norm": norm, "eps": eps}
    asked |= {"queries": 300} if method == "square" else {}
    found = advnoise.perturb(module, inputs, labels, method, **asked)
    assert found.inputs.device == found.success.device == found.distance.device == inputs.device
    assert found.success.equal((module(found.inputs).argmax(1) == labels) == targeted)
    assert found.success.any() or (targeted and method in ("fgsm", "square"))
    assert found.inputs.equal((255 * found.inputs).round().clamp(0, 255) / 255)
    distances = norms(found.inputs - inputs, norm)
    assert found.distance.tolist() == pytest.approx(distances.tolist(), rel=1e-5)
    assert 0 < distances.min() <= distances.max() <= eps + 1e-6
    assert not found.inputs.requires_grad


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    method=st.sampled_from(["pgd", "fgsm", "square", "deepfool"]),
    norm=st.sampled_from(list(ORDERS)),
    eps=st.floats(0.04, 1),
    steps=st.sampled_from([1, 2, 255, 1000]),
    rounded=st.booleans(),
)
def test_any_pictures_stay_in_range_and_within_eps(method, norm, eps, steps, rounded):
    module, inputs, *_ = linear_case(norm, 4)
    inputs = torch.randint_like(inputs, steps + 1) / steps
    eps += 0.02 * (norm == "l2")
    asked = {"queries": 9} if method == "square" else {"iterations": 3}
    labels = module(inputs).argmax(1)
    found = advnoise.perturb(
        module, inputs, labels, method, norm=norm, eps=eps, rounded=rounded, **asked
    )
    assert 0 <= found.inputs.min() <= found.inputs.max() <= 1
    assert norms(found.inputs - inputs, norm).max() <= eps + 1e-6
    assert not rounded or found.inputs.equal((255 * found.inputs).round() / 255)


@pytest.mark.parametrize("eps", [1 / 255, 0.05, 3])
def test_l2_noise_fills_the_ball_in_whole_levels_even_below_half_a_level(eps):
    module, inputs, labels, _ = linear_case("l2")
    found = advnoise.perturb(module, inputs, labels, "pgd", eps=eps, keep_going=True)
    assert 0.95 * eps < found.distance.min() <= found.distance.max() <= eps + 1e-6


def test_finished_pictures_leave_the_batch_and_wrong_ones_stay_as_they_are():
    module, (inputs, labels), sizes = plain(), digits(40), []
    module.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0])))
    labels[0] += 1
    found = advnoise.perturb(module, inputs, labels, "pgd-linf", eps=0.1)
    assert (found.success[0], found.distance[0]) == (True, 0)
    assert sizes[1:-1] == sorted(sizes[1:-1], reverse=True)
    assert sizes[-2] <= (~found.success).sum() + 2 < sizes[1] < sizes[0] == sizes[-1] == 40


@pytest.mark.parametrize("method", [name for name in METHODS if name != "square"])
def test_a_step_takes_no_more_operations_for_a_larger_batch(method):
    class Counting(TorchFunctionMode):
        calls = 0

        def __torch_function__(self, func, types, args=(), kwargs=None):
            self.calls += 1
            return func(*args, **kwargs or {})

    module, (inputs, labels), calls = plain(), digits(1), []
    for count in 2, 16:
        batch = inputs.repeat(count, 1, 1, 1), labels.repeat(count)
        with Counting() as counting:
            advnoise.perturb(module, *batch, method, eps=2 / 255, iterations=3)
        calls.append(counting.calls)
    assert calls[0] == calls[1]


@pytest.mark.parametrize("method", ["minimal", "pgd", "square"])
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_module_in_training_is_left_as_it_was_found(method, mode):
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.seen = nn.Buffer(torch.zeros(()))

        def forward(self, batch):
            self.seen += 1
            return batch.sub_(0.1)

    layers = Counter(), nn.BatchNorm2d(1), nn.Dropout(), nn.BatchNorm2d(1).eval(), network()
    module, (inputs, labels) = nn.Sequential(*layers).to(DEVICE), digits(6)
    module[1:].requires_grad_()
    module[4][0].requires_grad_(False)
    loss = nn.functional.cross_entropy(module(inputs.clone()), labels)
    loss.backward(retain_graph=True)

    def state():
        weights = [
            (w.requires_grad, w.grad is None or w.grad.tolist()) for w in module.parameters()
        ]
        values = [value.tolist() for value in (*module.state_dict().values(), inputs)]
        return weights, values, [layer.training for layer in module.modules()]

    before, draws = state(), torch.get_rng_state()
    with mode():
        asked = {"queries": 20} if method == "square" else {"iterations": 5}
        found = advnoise.perturb(module, inputs.clone(), labels.clone(), method, eps=3, **asked)
    assert state() == before and torch.get_rng_state().equal(draws)
    loss.backward()
    assert found.success.equal(module.eval()(found.inputs.clone()).argmax(1) != labels)


def test_it_follows_a_module_as_it_trains():
    torch.manual_seed(0)
    module, (inputs, labels) = plain().requires_grad_(), digits(40)
    optimiser, rates = torch.optim.Adam(module.parameters(), 3e-3), []
    for step in range(25):
        asked = {"eps": 0.12, "iterations": 4, "keep_going": True, "random_start": True}
        found = advnoise.perturb(module, inputs, labels, "pgd-linf", seed=step, **asked)
        rates.append(found.success.float().mean())
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(found.inputs), labels).backward()
        optimiser.step()
    assert rates[0] > 0.7 > 0.2 > rates[-1]


@pytest.mark.parametrize("method", [None, "fgsm", "gradient-ascent", "square"])
def test_an_objective_is_raised_for_each_picture_within_eps(method):
    features, (inputs, _) = plain()[:-1], digits(8)
    others = features(inputs).roll(1, 0)

    def likeness(output):
        return torch.cosine_similarity(output["features"], others)

    def module(batch):
        return {"features": features(batch)}

    asked = {"queries": 100} if method == "square" else {"step_size": 0.2} if method else {}
    found = advnoise.perturb(
        module, inputs, None, method, objective=likeness, norm="linf", eps=0.2, **asked
    )
    assert found.success.all() and found.distance.max() <= 0.2 + 1e-6
    assert (likeness(module(found.inputs)) > likeness(module(inputs)) + 0.01).all()


@pytest.mark.parametrize(
    "ending",
    [
        lambda logits: (20 * logits).softmax(1),
        lambda logits: logits.log_softmax(1),
        lambda logits: {"logits": logits},
        lambda logits: (logits, logits.sum()),
        lambda logits: logits[..., None, None],
        torch.squeeze,
        lambda logits: nn.functional.pad(logits, (0, 3), value=-math.inf),
    ],
)
@pytest.mark.parametrize("method", ["pgd", "minimal"])
def test_any_ending_that_keeps_the_top_class_is_broken_too(ending, method):
    module, (inputs, labels) = Wrapped(after=ending).to(DEVICE), digits(6)
    found = advnoise.perturb(module, inputs, labels, method, eps=4)
    assert found.success.all()
    assert (plain()(found.inputs).argmax(1) != labels).all()


@pytest.mark.parametrize("ending", [torch.clone, torch.sigmoid])
def test_a_single_output_is_a_choice_between_two_classes(ending):
    module = Wrapped(after=lambda z: ending(z[:, 1] - z[:, 0])).to(DEVICE)
    inputs, labels = digits(2)
    found = advnoise.perturb(module, inputs, labels, "deepfool")
    assert found.success.all() and found.distance.min() > 0.5
    assert plain()(found.inputs)[:, :2].argmax(1).tolist() == [1, 0]


@pytest.mark.parametrize("norm", ORDERS)
def test_masked_rivals_and_a_picture_without_an_answer_spoil_no_other(norm):
    inputs, labels = digits(2)
    inputs, labels = torch.cat([inputs, torch.ones_like(inputs[:1])]), labels[[0, 1, 1]]
    inner = plain()

    class Masked(nn.Module):
        def forward(self, batch):
            logits = nn.functional.pad(inner(batch)[:, :2], (0, 3), value=-math.inf)
            return logits + 0 * (0.9 - batch.mean((1, 2, 3))).sqrt()[:, None]

    found = advnoise.perturb(Masked(), inputs, labels, norm=norm)
    alone = advnoise.perturb(
        Wrapped(after=lambda z: z[:, :2]).to(DEVICE), inputs[:2], labels[:2], norm=norm
    )
    assert found.success.tolist() == [True, True, False]
    assert found.distance[:2].tolist() == pytest.approx(alone.distance.tolist(), rel=0.05)
    assert found.inputs.isfinite().all()


def test_a_random_module_must_be_fooled_in_every_draw():
    torch.manual_seed(0)
    module = Wrapped(lambda batch: batch + 0.1 * torch.randn_like(batch)).to(DEVICE)
    inputs, labels = digits(20)
    found = advnoise.perturb(module, inputs, labels, "pgd-linf", eps=0.2)
    fooled = torch.stack([module(found.inputs).argmax(1) != labels for _ in range(20)])
    assert found.success.sum() >= 15
    assert fooled[:, found.success].float().mean() > 0.9


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_modules_in_other_precisions(dtype):
    module, (inputs, labels) = plain().to(dtype), digits(6)
    inputs = inputs.to(torch.promote_types(dtype, torch.float32))
    found = advnoise.perturb(module, inputs, labels, "pgd", eps=4)
    assert found.inputs.dtype == inputs.dtype and found.success.all()
    assert (module(found.inputs.to(dtype)).argmax(1) != labels).all()


def test_the_seed_fixes_the_noise_and_eps_zero_changes_nothing():
    module, (inputs, labels) = plain(), digits(3)

    def square(**asked):
        return advnoise.perturb(
            module, inputs, labels.tolist(), "square", queries=9, **asked
        ).inputs

    assert square(eps=1).equal(square(eps=1, seed=0))
    assert not square(eps=1).equal(square(eps=1, seed=1))
    assert square(eps=0).equal(inputs)
    assert advnoise.perturb(module, inputs[:0], labels[:0]).success.shape == (0,)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: {"inputs": (x - 0.13) / 0.3}, "normalising"),
        (lambda x: {"inputs": x * 255}, "255"),
        (lambda x: {"inputs": x * math.nan}, "NaN"),
        (lambda x: {"inputs": x.byte()}, "float32"),
        (lambda x: {"inputs": x[0]}, r"inputs\[None\]"),
        (lambda x: {"inputs": x.cpu().numpy()}, "tensor"),
        (lambda x: {"inputs": x.clamp(0.002), "method": "pgd", "eps": 0.01}, "rounded=False"),
        (lambda x: {"labels": [0, 1]}, "length is 3"),
        (lambda x: {"labels": [0, 1, 10]}, "from 0 to 9"),
        (lambda x: {"labels": ["a", "b", "c"]}, "number"),
        (lambda x: {"labels": None}, "or an objective"),
        (lambda x: {"method": "pgd"}, "needs an eps"),
        (lambda x: {"method": "pgd-linf", "eps": 8}, "8/255"),
        (lambda x: {"method": "pgd-linf", "eps": 0.001}, "under 1/255"),
        (lambda x: {"method": "cw", "norm": "linf"}, "l2"),
        (lambda x: {"steps": 3}, "iterations"),
        (lambda x: {"objective": torch.sum, "eps": 1, "labels": None}, "3 numbers"),
        (lambda x: {"objective": lambda z: z[:, 0], "eps": 1}, "not both"),
        (lambda x: {"objective": torch.sum, "eps": 1, "method": "cw"}, "pgd"),
        (lambda x: {"module": "resnet18"}, "torch module"),
        (lambda x: {"module": torch.no_grad()(plain().forward)}, "square"),
        (lambda x: {"module": lambda batch: plain().requires_grad_()(batch.detach())}, "square"),
    ],
)
def test_bad_arguments_get_an_error_that_names_the_cause(change, cause):
    inputs, labels = digits(3)
    with pytest.raises(InputError, match=cause):
        advnoise.perturb(**{"module": plain(), "inputs": inputs, "labels": labels} | change(inputs))
