import io

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import advnoise
from advnoise.attacks.bpda import SmoothKinks
from advnoise.attacks.smoothing import smoothed
from tests.evaluation.support import Wrapped, classifier, network, pixels, some_digits
from tests.support import small_network, speckled


def test_a_linear_model_gets_its_known_robust_accuracy_at_each_eps():
    torch.manual_seed(0)
    layer = nn.Linear(28 * 28, 10, bias=False).requires_grad_(False)
    photos = torch.randint(20, 236, (40, 1, 28, 28), dtype=torch.uint8)
    layer.weight -= layer.weight.mean(1, keepdim=True)
    logits = layer(photos.flatten(1) / 255)
    labels = logits.argmax(1)
    slopes = (layer.weight[labels][:, None] - layer.weight).abs().sum(2)
    nearest = ((logits.amax(1, True) - logits) / slopes).nan_to_num(1).amin(1)
    expected = {n / 255: int((nearest > n / 255).sum()) / 40 for n in (1, 2)}
    assert 0 < expected[1 / 255] < 1

    model = classifier(nn.Sequential(nn.Flatten(), layer))
    found = advnoise.evaluate(zip(photos, labels, strict=True), model, ["2/255", 1 / 255])
    assert (found.clean_accuracy, found.robust_accuracy) == (1, expected)
    assert not found.notes


@pytest.mark.parametrize(("norm", "order", "eps"), [("linf", np.inf, 0.1), ("l2", 2, 1.0)])
def test_each_example_is_a_file_within_the_ball_that_fools_the_model(norm, order, eps, tmp_path):
    pairs = some_digits(12)
    found = advnoise.evaluate(pairs, "digits", [eps, 2 * eps], norm)
    saved = found.save_examples(tmp_path)
    broken = [(pair, r) for pair, r in zip(pairs, found.records, strict=True) if r.broken_at]
    assert {record.broken_at for _, record in broken} == {eps, 2 * eps}
    for path, ((photo, label), record) in zip(saved, broken, strict=True):
        noise = (np.asarray(Image.open(path), float) - np.asarray(photo)).flatten() / 255
        assert np.linalg.norm(noise, order) == pytest.approx(record.distance)
        assert record.distance <= record.broken_at
        assert int(network()(pixels(path)).argmax()) == int(record.fooled_as) != label


def test_the_robust_model_falls_as_far_as_under_autoattack():
    """Standard AutoAttack leaves 53 of these."""
    found = advnoise.evaluate(some_digits(64), "digits-robust", 76 / 255)
    assert 45 < found.right(76 / 255) <= 53
    assert "zero_gradient" not in found.notes


def test_a_softened_max_pool_keeps_its_values_and_shares_a_near_ties_gradient():
    batch = (
        torch.tensor([[[[1, 0.999, 5], [-9, -9, 5], [5, 5, 5]]]])
        .repeat(1, 4, 1, 1)
        .requires_grad_()
    )
    with smoothed(0.1), SmoothKinks():
        pooled = nn.MaxPool2d(2)(batch)
    pooled.sum().backward()
    assert pooled.flatten().tolist() == [1] * 4
    assert batch.grad[0, 0].flatten().tolist() == pytest.approx([0.5, 0.5] + [0] * 7, abs=0.01)


def test_a_photo_that_is_wrong_already_is_not_robust_and_has_no_example(tmp_path):
    (zero, _), (one, _) = some_digits(2)
    found = advnoise.evaluate([(zero, 0), (one, 5)], "digits", [0, 1 / 255])
    assert found.clean_accuracy == 0.5 and found.robust_accuracy == {0: 0.5, 1 / 255: 0.5}
    assert [record.broken_at for record in found.records] == [None, 0]
    assert found.interval(1 / 255) == pytest.approx((0.0945, 0.9055), abs=1e-4)
    assert found.save_examples(tmp_path) == []


def jpeg(batch):
    def coded(levels):
        file = io.BytesIO()
        Image.fromarray(levels.squeeze(0)).save(file, "JPEG", quality=75)
        return pixels(file)

    return torch.cat([coded(levels) for levels in (batch * 255).round().byte().numpy()])


def through_numpy(batch):
    return torch.from_numpy(batch.numpy().round(1))


HOLLOW = {
    "quantised": (Wrapped(lambda batch: (batch * 7).round() / 7), "zero_gradient"),
    "JPEG": (Wrapped(jpeg), "zero_gradient"),
    "NumPy": (Wrapped(through_numpy), "zero_gradient"),
    "shattered": (Wrapped(lambda batch: batch + 0.01 * (batch * 9000).sin()), "masked_gradient"),
    "times 1000": (Wrapped(after=lambda logits: logits * 1000), None),
    "saturated softmax": (Wrapped(after=lambda logits: (logits * 1000).softmax(1)), None),
    "one-hot": (Wrapped(after=lambda logits: torch.eye(10)[logits.argmax(1)]), "zero_gradient"),
    "random": (Wrapped(lambda batch: batch + 0.1 * torch.randn_like(batch)), "random"),
}


@pytest.mark.parametrize("defence", HOLLOW)
def test_a_hollow_defence_gains_nothing_and_is_named(defence):
    module, note = HOLLOW[defence]
    found = advnoise.evaluate(some_digits(10), classifier(module), 0.25)
    assert found.clean_accuracy >= 0.9 and found.robust_accuracy == {0.25: 0}
    assert list(found.notes) == ([note] if note else [])


def test_square_takes_over_where_no_gradient_can_be_had():
    class Opaque(nn.Module):
        def forward(self, batch):
            brightness = batch.detach().numpy().mean((1, 2, 3))
            return torch.tensor(np.stack([0.56 - brightness, brightness - 0.56], 1)) * 100

    grey = Image.new("L", (28, 28), 128)
    found = advnoise.evaluate([(grey, 0)] * 20, classifier(Opaque(), None), 0.1)
    assert found.robust_accuracy == {0.1: 0} and found.broken_by("square") == 20
    assert set(found.notes) == {"zero_gradient", "square_beat_gradients"}


def test_the_seed_fixes_a_random_models_figures_and_the_callers_generator_is_kept():
    model = classifier(HOLLOW["random"][0])
    first = advnoise.evaluate(some_digits(4), model, 0.25).records
    torch.manual_seed(1)
    with torch.inference_mode():
        assert advnoise.evaluate(some_digits(4), model, 0.25).records == first
    assert advnoise.evaluate(some_digits(4), model, 0.25, seed=1).records != first
    assert torch.initial_seed() == 1


def test_a_module_written_for_one_picture_is_shown_one_at_a_time():
    class Single(Wrapped):
        def forward(self, batch):
            return self.network(batch.view(1, 1, 28, 28))

    assert advnoise.evaluate(some_digits(3), classifier(Single()), 0.3).robust_accuracy == {0.3: 0}


def test_examples_for_a_bgr_model_are_saved_as_rgb(tmp_path):
    def transform(picture):
        return torch.tensor(np.array(picture.resize((32, 32)))).movedim(-1, 0).flip(0) / 255

    model, photo = advnoise.Classifier(small_network(), transform=transform), speckled((32, 32))
    label = advnoise.classify(photo, model)[0].index
    (path,) = advnoise.evaluate([(photo, label)], model, 8 / 255).save_examples(tmp_path)
    assert np.abs(np.asarray(Image.open(path), int) - np.asarray(photo)).max() <= 8
    assert advnoise.classify(path, model)[0].index != label
