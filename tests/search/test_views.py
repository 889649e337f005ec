"""A result is true wherever it is checked: other pipelines, fresh draws, other models."""

import itertools
import random

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torch import nn
from torchvision.io import decode_image
from torchvision.models import ResNet18_Weights
from torchvision.transforms import v2
from torchvision.transforms.functional import pil_to_tensor, to_tensor

import advnoise
from advnoise.models.preprocessing.standard import Standard
from advnoise.views import View
from advnoise.views.view_lists import in_other_pipelines
from tests.support import CAT, COFFEE, ON_PIXELS, RESNET18, grey, linear, speckled, stock

PRESET = ResNet18_Weights.IMAGENET1K_V1.transforms()
V2 = v2.Compose([v2.Resize(256), v2.CenterCrop(224), v2.ToDtype(torch.float32, scale=True)])


def elsewhere(levels):
    """The model's input as other scripts make it, by the name of our view."""
    picture = v2.functional.to_pil_image(levels)
    width, height = (256 * side // min(picture.size) for side in picture.size)
    passes = [
        picture.resize(s, Image.Resampling.BILINEAR)
        for s in [(width, picture.height), (picture.width, height)]
    ]
    return {
        "Resized as a uint8 tensor": PRESET(levels),
        "Resized as a float tensor": PRESET(levels / 255),
        "Resized as a uint8 tensor by v2": v2.Normalize(PRESET.mean, PRESET.std)(V2(levels)),
        "across first": PRESET(passes[0].resize((width, height), Image.Resampling.BILINEAR)),
        "down first": PRESET(passes[1].resize((width, height), Image.Resampling.BILINEAR)),
    }


@pytest.mark.parametrize(
    ("size", "other"), [((451, 300), "down first"), ((300, 900), "across first")]
)
def test_our_pipelines_are_those_of_torchvision_and_pillow(size, other):
    photo, model = speckled(size), linear().changed(preprocess=Standard.checked())
    theirs = elsewhere(pil_to_tensor(photo))
    theirs["Resized in Pillow's other order"] = theirs[other]
    views = list(in_other_pipelines(View("", model)))
    assert len(views) == 4
    for view in views:
        torch.testing.assert_close(view.model_input(photo), theirs[view.name], rtol=0, atol=1e-4)
    assert not torch.allclose(model.preprocess(photo), theirs[other], atol=1e-3)


@pytest.mark.parametrize(
    ("source", "size", "target", "method"),
    [
        (CAT, (451, 300), None, "minimal"),
        (COFFEE, (390, 900), None, "deepfool"),
        (COFFEE, (1300, 900), "teapot", "minimal"),
    ],
)
def test_the_class_holds_in_other_scripts(source, size, target, method, tmp_path):
    photo = ImageOps.fit(Image.open(source), size)
    result = advnoise.attack(photo, target, method, RESNET18, threshold=0)
    inputs = elsewhere(decode_image(str(result.save(tmp_path / "out.png"))))
    with torch.no_grad():
        seen = set(stock()(torch.stack(list(inputs.values()))).argmax(1).tolist())
    assert seen == {result.target_index} if target else result.before[0].index not in seen


class Noisy(nn.Module):
    def __init__(self, disturb):
        super().__init__()
        self.disturb, self.model = disturb, linear().module

    def forward(self, batch):
        return self.model(self.disturb(batch))


DISTURBANCES = {
    "noise": lambda batch: batch + 0.05 * torch.randn_like(batch),
    "numpy noise": lambda batch: (
        batch + torch.tensor(np.random.normal(0, 0.05, batch.shape)).float()
    ),
    "seldom": lambda batch: 0.5 + (batch - 0.5) * (0.6 if random.random() < 0.15 else 1),
}


@pytest.mark.parametrize(
    ("kind", "target", "method"),
    [*itertools.product(DISTURBANCES, [None, "one"], ["minimal"]), ("noise", None, "deepfool")],
)
def test_a_random_model_is_beaten_in_fresh_draws(kind, target, method):
    for seed in torch.manual_seed, np.random.seed, random.seed:
        seed(0)
    module = Noisy(DISTURBANCES[kind])
    model = advnoise.Classifier(module, ["zero", "one", "two"], **ON_PIXELS)
    result = advnoise.attack(grey(), target, method, model)
    assert result.success
    assert "95%" in result.message
    draws = torch.cat([module(to_tensor(result.image)[None]) for _ in range(400)]).softmax(1)
    won = draws[:, 1] >= 0.9 if target else draws.argmax(1) != 0
    assert won.float().mean() >= 0.95


def test_a_lucky_draw_is_no_success():
    torch.manual_seed(0)
    model = advnoise.Classifier(Noisy(lambda x: x + 0.3 * torch.randn_like(x)), **ON_PIXELS)
    result = advnoise.attack(grey(), None, "pgd", model, radius=4)
    assert not result.success
    assert "random" in result.message


def other_linear(labels, **preprocessing):
    layer = nn.Linear(3 * 24 * 24, len(labels)).requires_grad_(False)
    layer.weight[:] = torch.randn(layer.weight.shape, generator=torch.manual_seed(1)) / 2
    layer.bias[:] = torch.tensor([4.0, 0, 0][: len(labels)]) - layer.weight.sum(1) / 2
    module = nn.Sequential(nn.Flatten(), layer)
    return advnoise.Classifier(
        module, labels, size=24, mean=0, std=1, name="other", **preprocessing
    )


@pytest.mark.parametrize("method", ["minimal", "pgd"])
def test_several_models_are_matched_by_label_and_each_is_verified(method):
    models = [linear(), other_linear(["Zero", "two", "One"], crop_pct=0.8)]
    result = advnoise.attack(
        grey(), "one", method, models, **{"radius": 20} if method == "pgd" else {}
    )
    tops = [advnoise.classify(result.image, model)[0] for model in models]
    assert [top.index for top in tops] == [each.label_index for each in result.models] == [1, 2]
    assert [top.probability for top in tops] == pytest.approx(
        [m.probability for m in result.models]
    )
    assert min(top.probability for top in tops) >= 0.9
    assert "other" in result.message


def test_without_a_target_each_model_leaves_its_own_label():
    models = [linear(), other_linear(["a", "b"])]
    result = advnoise.attack(grey(), model=models)
    assert all(advnoise.classify(result.image, model)[0].index != 0 for model in models)


def test_a_class_that_one_model_lacks_is_refused_at_once():
    with pytest.raises(advnoise.InputError, match=r'For other: No class is called "one"'):
        advnoise.stream(grey(), 1, model=[linear(), other_linear(["a", "b"])])


def test_an_encoding_that_flips_the_label_is_named():
    photo = speckled((32, 32))
    layer = nn.Linear(3 * 32 * 32, 2).requires_grad_(False)
    encoded = advnoise.attack(photo, 0, model=linear([99], [1]), format="jpeg").image
    change = (to_tensor(encoded) - to_tensor(photo)).flatten()
    layer.weight[0], layer.weight[1] = 0, 4 * change / change.dot(change)
    layer.bias[:] = torch.tensor([2, -layer.weight[1].dot(to_tensor(photo).flatten())])
    model = advnoise.Classifier(nn.Sequential(nn.Flatten(), layer), ["was", "now"], **ON_PIXELS)
    message = advnoise.attack(photo, model=model, format="jpeg").message
    assert message.startswith('The JPEG encoding alone did it: "was" is now "now"')
