"""Modules as people write them."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn.utils import parametrizations, prune
from torchvision.transforms.functional import normalize, to_tensor

import advnoise
from tests.support import CAT, ON_PIXELS, SIDE, small_network

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
PHOTO = advnoise.load_photo(CAT).resize((SIDE, SIDE))
BATCH = to_tensor(PHOTO)[None]


class Around(nn.Module):
    def __init__(self, before=lambda batch: batch, after=lambda logits: logits):
        super().__init__()
        self.before, self.network, self.after = before, network(), after

    def forward(self, batch):
        return self.after(self.network(self.before(batch)))


def network():
    module = small_network().eval()
    module[-1].weight.data *= 30
    return module


def with_first_layer(change):
    module = network()
    change(module[0])
    return module


SAME_NETWORK = {
    "exported": lambda: torch.export.export(network(), (BATCH,)).module(),
    "compiled": lambda: torch.compile(network()),
    "compiled inside": lambda: nn.Sequential(torch.compile(network())),
    "parallel": lambda: nn.DataParallel(network()),
    "weight norm": lambda: with_first_layer(parametrizations.weight_norm),
    "old weight norm": lambda: with_first_layer(nn.utils.weight_norm),
    "pruned": lambda: with_first_layer(lambda layer: prune.identity(layer, "weight")),
    "dict": lambda: Around(after=lambda z: {"features": z[:, :3], "logits": z}),
    "object": lambda: Around(after=lambda z: SimpleNamespace(logits=z)),
    "tuple": lambda: Around(after=lambda z: (z.repeat(1, 2), z)),
    "softmax": lambda: Around(after=nn.Softmax(1)),
    "log-softmax": lambda: Around(after=nn.LogSoftmax(1)),
    "squeezed": lambda: Around(after=torch.squeeze),
}


@pytest.mark.parametrize("kind", SAME_NETWORK)
def test_each_gives_the_plain_networks_answer(kind):
    model = advnoise.Classifier(SAME_NETWORK[kind](), list("abcd"), **ON_PIXELS)
    target = int(network()(BATCH).argmin())
    result = advnoise.attack(PHOTO, target, model=model)
    chance = network()(to_tensor(result.image)[None]).softmax(1)[0, target].item()
    assert chance >= 0.9
    assert result.probability == pytest.approx(chance, abs=1e-4)
    assert len(model.exact(torch.cat([BATCH, BATCH]))) == 2


def test_pictures_that_would_affect_each_other_in_a_batch_are_shown_alone():
    mixing = Around(before=lambda batch: batch - batch.mean((0, 2, 3), keepdim=True))
    model, pair = advnoise.Classifier(mixing, **ON_PIXELS), torch.cat([BATCH, BATCH / 3])
    alone = torch.cat([mixing(one) for one in pair.split(1)])
    torch.testing.assert_close(model.exact(pair).float(), alone)


def test_a_module_that_views_its_input_as_rows_still_gets_whole_batches():
    sizes = []

    def as_rows(batch):
        sizes.append(len(batch))
        return batch.view(len(batch), -1).view(batch.shape)

    model, pair = advnoise.Classifier(Around(as_rows), **ON_PIXELS), torch.cat([BATCH, BATCH / 3])
    torch.testing.assert_close(model.exact(pair).float(), network()(pair))
    assert sizes[-1] == 2


@pytest.mark.parametrize("ending", [lambda z: z, torch.sigmoid, lambda z: z.sigmoid().squeeze(1)])
def test_a_single_output_is_the_second_class(ending):
    def lead(logits):
        return logits[:, :1] - logits[:, 1:2] + offset

    offset = 0
    offset = 25 - lead(network()(BATCH)).item()  # where a float32 sigmoid is exactly 1
    model = advnoise.Classifier(Around(after=lambda z: ending(lead(z))), ["no", "yes"], **ON_PIXELS)
    result = advnoise.attack(PHOTO, "no", model=model)
    chance = 1 - lead(network()(to_tensor(result.image)[None])).sigmoid().item()
    assert result.before[0].label == "yes"
    assert 0.9 <= chance == pytest.approx(result.probability, abs=1e-4)


def test_small_logits_are_not_taken_for_probabilities():
    head = nn.Linear(4, 2)
    head.weight.data[:], head.bias.data[:] = 0.01, torch.tensor([0.3, 0.7])
    model = advnoise.Classifier(nn.Sequential(network(), nn.Tanh(), head), **ON_PIXELS)
    assert advnoise.classify(PHOTO, model)[0].probability == pytest.approx(0.599, abs=1e-3)


def test_outputs_that_cannot_be_told_apart_ask_for_labels():
    with pytest.raises(advnoise.InputError, match="lengths 8 and 4"):
        advnoise.Classifier(SAME_NETWORK["tuple"](), **ON_PIXELS)


@pytest.mark.parametrize("size", [(SIDE, SIDE), (451, 300)])
def test_a_one_channel_model_gets_grey_noise(size):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Flatten(), nn.Linear(SIDE * SIDE, 3))
    photo = advnoise.load_photo(CAT).resize(size).point(lambda value: 3 * value - 200)
    result = advnoise.attack(
        photo, model=advnoise.Classifier(module, size=SIDE, crop_mode="squash")
    )
    assert result.noise.any()
    assert (result.noise == result.noise[..., :1]).all()
    seen = to_tensor(result.image.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    assert module(seen[None]).argmax() == result.label_index != result.before[0].index
    assert result.history[-2].l2 == pytest.approx(result.l2, rel=0.3)


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: torch.export.export(m, (BATCH,)).module()])
@pytest.mark.parametrize("inside", [lambda x: normalize(x, 0.45, 0.22), lambda x: 2 * x - 1])
def test_a_module_that_normalises_is_not_normalised_twice(inside, wrap):
    module = Around(before=inside)
    top = advnoise.classify(PHOTO, advnoise.Classifier(wrap(module), size=SIDE))[0]
    assert top.probability == pytest.approx(module(BATCH).softmax(1).max().item(), abs=1e-5)


def test_a_module_that_takes_levels_asks_for_the_transform():
    with pytest.raises(advnoise.InputError, match="transform"):
        advnoise.Classifier(Around(before=lambda x: x / 255), size=SIDE)


@pytest.mark.parametrize("step", [lambda x: x.numpy(), lambda x: x.detach().numpy()])
def test_a_step_without_gradients_is_named_and_square_passes_it(step):
    model = advnoise.Classifier(Around(before=lambda x: torch.tensor(step(x))), **ON_PIXELS)
    assert "without gradients, such as NumPy" in advnoise.attack(PHOTO, model=model).message
    assert '"square"' in advnoise.attack(PHOTO, model=model).message
    assert advnoise.attack(PHOTO, method="square", model=model).success


def test_inputs_up_to_64_pixels_are_not_cropped():
    model = advnoise.Classifier(network(), size=SIDE, mean=0, std=1)
    torch.testing.assert_close(model.preprocess(PHOTO), BATCH[0])
    pooled = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 2))
    assert advnoise.Classifier(pooled, size=70).preprocess.box((80, 80)) == (5, 5, 75, 75)


@pytest.mark.parametrize(
    "labels",
    [
        {"b": 1, "a": 0, "d": 3, "c": 2},
        {"1": "b", "0": "a", "2": "c", "3": "d"},
        np.array([*"abcd"]),
    ],
)
def test_labels_as_training_code_keeps_them(labels):
    assert advnoise.Classifier(network(), labels, **ON_PIXELS).labels.names == [*"abcd"]


def test_a_used_classifier_can_be_pickled():
    model = advnoise.Classifier(network(), **ON_PIXELS)
    first = advnoise.attack(PHOTO, model=model)
    assert advnoise.attack(PHOTO, model=pickle.loads(pickle.dumps(model))).l2 == first.l2


def test_a_gpu_that_cannot_be_used_gives_one_line_and_the_cpu(monkeypatch, caplog):
    def to(self, device, original=nn.Module.to):
        if str(device) == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging…")
        return original(self, device)

    monkeypatch.delenv("ADVNOISE_DEVICE", raising=False)
    monkeypatch.setattr("advnoise.hardware.devices._given_up", set())
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(nn.Module, "to", to)
    models = [advnoise.Classifier(network(), **ON_PIXELS) for _ in range(2)]
    assert [model.device.type for model in models] == ["cpu", "cpu"]
    assert caplog.messages == [
        "Using the CPU, since cuda failed: CUDA error: no kernel image is available"
    ]


def test_an_auxiliary_output_is_not_taken_for_the_answer():
    model = advnoise.Classifier(Around(after=lambda z: {"aux": -z, "pred": z}), **ON_PIXELS)
    assert advnoise.classify(PHOTO, model)[0].index == network()(BATCH).argmax()
    with pytest.raises(advnoise.InputError, match="keys"):
        advnoise.Classifier(Around(after=lambda z: {"colour": -z, "shape": z}), **ON_PIXELS)


def test_a_prior_applied_in_place_after_the_softmax_counts():
    def with_prior(logits):
        chances = (logits / 30).softmax(1).mul_(torch.tensor([1, 9, 1, 1]))
        return chances.div_(chances.sum())

    module = Around(after=with_prior)
    top = advnoise.classify(PHOTO, advnoise.Classifier(module, **ON_PIXELS))[0]
    assert top.probability == pytest.approx(module(BATCH).max().item(), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_seldom_randomness_from_a_modules_own_generator_is_noticed(seed):
    class Flips(Around):
        def forward(self, batch):
            return self.network(batch.flip(3) if self.generator.random() < 0.1 else batch)

    module = Flips()
    module.generator = np.random.default_rng(seed)
    assert advnoise.Classifier(module, **ON_PIXELS).random


@pytest.mark.parametrize("target", range(4))
def test_a_module_in_bfloat16_agrees_in_its_own_precision(target):
    module = network().bfloat16()
    result = advnoise.attack(
        PHOTO, target, model=advnoise.Classifier(module, **ON_PIXELS), threshold=0
    )
    assert result.success
    logits = module(to_tensor(result.image)[None].bfloat16())[0]
    assert (logits >= logits[target]).sum() == 1
