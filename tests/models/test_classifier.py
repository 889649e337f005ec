import copy

import pytest
import torch
from torch import nn

import advnoise
from advnoise.hardware.devices import without_tf32
from advnoise.models.loading import load_model
from tests.support import ASSETS, ON_PIXELS, RESNET18, grey, linear, small_network


def test_the_users_module_comes_back_untouched():
    module = small_network().double().train()
    module[0].bias.requires_grad_(False)
    before = copy.deepcopy(module)
    assert advnoise.attack(grey(), model=advnoise.Classifier(module, **ON_PIXELS)).success
    assert repr(module) == repr(before)
    assert all(layer.training for layer in module.modules())
    torch.testing.assert_close(module.state_dict(), before.state_dict(), rtol=0, atol=0)
    for now, then in zip(module.parameters(), before.parameters(), strict=True):
        assert (now.requires_grad, now.grad) == (then.requires_grad, None)


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        (nn.Sequential(small_network(), nn.Sigmoid()), {}, "sigmoid"),
        (nn.Conv2d(4, 2, 3), {}, "fails on a float32 batch of 1×3×32×32"),
        (nn.Identity(), {}, "shape"),
        (print, {}, "torch module"),
        (small_network(), {"labels": ["a"]}, "1 labels"),
        (small_network(), {"std": (1, 0, 1)}, "std"),
        (small_network(), {"mean": (1, 0)}, "three"),
        (small_network(), {"size": 0}, "size"),
        (small_network(), {"interpolation": "fancy"}, "bicubic"),
    ],
)
def test_unusable_classifiers_are_refused_with_the_cause(module, options, cause):
    with pytest.raises(advnoise.InputError, match=cause):
        advnoise.Classifier(module, **ON_PIXELS | options)


@pytest.mark.parametrize(
    ("model", "cause"),
    [("resnet81", "resnet18"), ("resnet18.nope", "Unknown"), (nn.Identity(), "Classifier")],
)
def test_unknown_models(model, cause):
    with pytest.raises(advnoise.InputError, match=cause):
        advnoise.classify(grey(), model)


def test_weights_that_cannot_be_downloaded(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(advnoise.InputError, match="could not be downloaded"):
        load_model("resnet10t.c3_in1k")


def test_cached_weights_need_no_connection(monkeypatch):
    expected = advnoise.classify(grey(), RESNET18)
    monkeypatch.setattr("timm.models._hub.hf_hub_download", None)
    assert advnoise.classify(grey(), load_model(RESNET18, "cpu:0")) == expected


def test_the_default_model_recognises_the_examples():
    names = ["cat.png", "coffee.png", "palace.jpg", "rocket.jpg", "tripod.png"]
    seen = [advnoise.classify(ASSETS / name)[0].label for name in names]
    assert seen == ["Egyptian cat", "espresso", "palace", "missile", "tripod"]


def test_tf32_is_off_for_a_verdict_and_then_follows_the_users_switches_again(monkeypatch):
    backends = torch.backends
    switches = backends.cudnn.conv, backends.cuda.matmul
    monkeypatch.setattr(backends, "fp32_precision", "tf32")
    with without_tf32():
        assert [switch.fp32_precision for switch in switches] == ["ieee"] * 2
    assert [switch.fp32_precision for switch in switches] == ["tf32"] * 2
    backends.fp32_precision = "ieee"
    assert backends.cuda.matmul.fp32_precision == "ieee"


def test_a_failing_gpu_is_not_taken_for_a_model_without_gradients():
    class Failing(nn.Module):
        def forward(self, logits):
            if logits.requires_grad and not logits.is_leaf:
                logits.register_hook(fail)
            return logits

    def fail(_):
        raise RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED")

    model = advnoise.Classifier(nn.Sequential(small_network(), Failing()), **ON_PIXELS)
    with pytest.raises(advnoise.InputError, match=r"device failed.*CUDNN"):
        advnoise.attack(grey(), model=model)
    with pytest.raises(advnoise.InputError, match=r"device failed.*CUDNN"):
        advnoise.evaluate([(grey(), 0)], model, 0.1)


def train(module):
    optimiser = torch.optim.SGD(module.parameters(), 0.01)
    module.train()(torch.rand(4, 3, 32, 32))[:, 0].sum().backward()
    optimiser.step()


CHANGES = {
    "trained": train,
    "through .data": lambda module: module[-1].weight.data.mul_(-1),
    "classes swapped": lambda module: module[-1].weight.data.copy_(module[-1].weight.flip(0)),
    "new head": lambda module: module.__setitem__(-1, nn.Linear(8 * 15 * 15, 6)),
    "new setting": lambda module: setattr(module[1], "eps", 9.0),
    "halved": lambda module: module.bfloat16(),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("beside", [0, 1], ids=["alone", "as one of several"])
def test_a_classifier_follows_its_module_as_it_is_now(change, beside):
    module = small_network()
    model = advnoise.load_model([linear()] * beside + [advnoise.Classifier(module, **ON_PIXELS)])
    before = advnoise.attack(grey(), model=model)
    CHANGES[change](module)
    fresh = [linear()] * beside + [advnoise.Classifier(module, **ON_PIXELS)]
    found, expected = (advnoise.attack(grey(), model=each) for each in (model, fresh))
    assert found.models == expected.models != before.models


def test_a_module_that_has_not_changed_keeps_its_fast_copy():
    model = advnoise.Classifier(module := small_network(), **ON_PIXELS)
    fast = model.fast()
    module.eval()
    assert advnoise.load_model(model).fast() is fast


@pytest.mark.parametrize("given", [{"weights": "other.pt"}, {"size": 112}])
def test_what_a_classifier_cannot_take_is_not_ignored(given):
    with pytest.raises(advnoise.InputError, match="has its own"):
        advnoise.load_model(linear(), **given)


def test_a_guessed_preprocessing_is_named_in_every_verdict():
    model = advnoise.Classifier(small_network(), size=32)
    result = advnoise.attack(grey(), model=model)
    guess = "32×32 pixels, with mean 0.485,0.456,0.406 and std 0.229,0.224,0.225"
    assert guess in result.message and guess in advnoise.boundary(result, model).message
    assert guess in advnoise.sticker(1, model, iterations=1).message
    assert guess in advnoise.evaluate([(grey(), result.before[0].index)], model, 0).notes["model"]
    assert not advnoise.Classifier(small_network(), **ON_PIXELS).caveat
