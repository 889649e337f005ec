import copy

import pytest
import timm
import torch
from torch import nn

from advnoise.attacks.smoothing import smoothed
from advnoise.images.photo import load_photo
from advnoise.models.accelerate import accelerate, int8, onednn, portable
from advnoise.models.accelerate.layers import Call
from advnoise.models.loading import load_model
from tests.support import CAT, RESNET18, small_network, stock

needs_onednn = pytest.mark.skipif(not onednn.available(), reason="oneDNN needs an x86 processor")


def passes(module, batch):
    batch = batch.clone().requires_grad_()
    output = module(batch)
    weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(0))
    return output.detach(), torch.autograd.grad(output, batch, weights)[0]


@needs_onednn
@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.Conv2d(3, 8, 7, 2, 3), (3, 33, 40)),
        (nn.Conv2d(3, 8, 4, 4), (3, 34, 39)),
        (nn.Conv2d(8, 16, 3, 1, 1, bias=False), (8, 9, 11)),
        (nn.Conv2d(8, 16, 1, 2), (8, 10, 11)),
        (nn.Conv2d(8, 8, 7, 1, 3, groups=8), (8, 9, 9)),
        (nn.Conv2d(8, 16, 3, 2, 1, groups=2), (8, 12, 9)),
        (nn.Conv2d(8, 16, (3, 1), 1, 0, dilation=2, groups=4), (8, 12, 9)),
        (nn.Linear(8, 5), (7, 8)),
    ],
)
def test_a_packed_layer_matches_the_plain_one(layer, shape):
    batch = torch.randn(1, *shape)
    packed = onednn.Packed(Call(layer, batch, layer(batch)), *[torch.float32] * 3)
    torch.testing.assert_close(passes(packed, batch), passes(layer, batch), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("bfloat16", {False, onednn.available() and onednn.has_bfloat16()})
def test_resnet_is_accelerated_and_keeps_its_gradient(bfloat16, monkeypatch):
    monkeypatch.setattr(onednn, "has_bfloat16", lambda: bfloat16)
    classifier = load_model(RESNET18, "cpu")
    batch = classifier.preprocess(load_photo(CAT))[None]
    fast = accelerate(classifier.module, batch)
    kinds = {type(layer) for layer in fast.modules()}
    assert nn.BatchNorm2d not in kinds
    assert (onednn.Packed in kinds) == onednn.available()
    (logits, gradient), plain = passes(fast, batch), passes(classifier.module, batch)
    assert (logits - plain[0]).abs().max() < (0.15 if bfloat16 else 1e-3)
    assert torch.cosine_similarity(gradient.flatten(), plain[1].flatten(), 0) > (
        0.95 if bfloat16 else 0.99
    )


@pytest.mark.parametrize("name", ["test_efficientnet", "test_convnext", "test_vit"])
def test_softening_never_changes_the_output(name):
    module = timm.create_model(name).eval().requires_grad_(False)
    batch = torch.randn(1, 3, 160, 160)
    with smoothed(0.3):
        output = portable(copy.deepcopy(module), batch)(batch)
    torch.testing.assert_close(output, module(batch), rtol=1e-3, atol=1e-4)


def test_softening_changes_the_gradient_only_while_asked():
    module, batch = small_network().eval(), torch.randn(1, 3, 32, 32)
    fast = accelerate(module, batch)
    with smoothed(0.3):
        soft = passes(fast, batch)[1]
    torch.testing.assert_close(passes(fast, batch), passes(module, batch))
    assert (
        0.8 < torch.cosine_similarity(soft.flatten(), passes(module, batch)[1].flatten(), 0) < 0.99
    )


class ReadsBeforeItsNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)
        self.norm.running_var.fill_(0.01)

    def forward(self, batch):
        raw = self.conv(batch)
        return (self.norm(raw) - 5 * raw).mean((2, 3))


def test_a_model_that_a_rewrite_would_change_runs_plain():
    module = ReadsBeforeItsNorm().eval()
    assert accelerate(module, torch.randn(1, 3, 8, 8)) is module


@needs_onednn
@pytest.mark.parametrize("size", [1e-20, 1, 1e10])
@pytest.mark.parametrize(
    "layer", [nn.Conv2d(16, 32, 1), nn.Conv2d(16, 32, 3, 1, 1), nn.Conv2d(16, 8, (3, 1), 1, 0, 2)]
)
def test_a_backward_pass_in_8_bits_is_near_the_plain_one_up_to_its_border(layer, size):
    batch = torch.randn(2, 16, 9, 11)
    packed = onednn.Packed(Call(layer, batch, layer(batch)), *[torch.float32] * 3, in_int8=True)
    found, plain = (passes(lambda x, f=f: size * f(x), batch)[1] / size for f in (packed, layer))
    assert 1e-4 < (found - plain).abs().max() / plain.abs().max() < 0.03


@needs_onednn
def test_a_model_is_packed_in_float32_where_narrower_numbers_fail(monkeypatch):
    monkeypatch.setattr(onednn, "has_bfloat16", lambda: False)
    monkeypatch.delattr(int8, "convolution")
    module, batch = nn.Sequential(nn.Conv2d(32, 64, 3), nn.Flatten()), torch.randn(1, 32, 32, 32)
    fast = accelerate(module.requires_grad_(False), batch)
    assert onednn.Packed in map(type, fast.modules())
    torch.testing.assert_close(passes(fast, batch), passes(module, batch), rtol=1e-4, atol=1e-4)


def test_graded_softness_spares_early_layers():
    module = portable(nn.Sequential(nn.ReLU(), nn.ReLU()), torch.randn(1, 9))
    batch = torch.linspace(-1, 1, 101)[None].requires_grad_()

    def leak(layer, graded):
        with smoothed(0.2, graded):
            return torch.autograd.grad(layer(batch).sum(), batch)[0][0, :50].sum()

    early, late = module
    assert leak(early, True) < leak(early, False) == leak(late, False) < leak(late, True)


def test_a_copy_that_is_made_within_a_smoothed_pass_is_as_fast():
    module, sample = stock(), torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    with smoothed(5):
        inside = accelerate(module, sample)
    assert inside is not module
    assert repr(inside) == repr(accelerate(module, sample))
