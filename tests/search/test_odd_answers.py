"""Models that give NaN, masked classes, rounded scores, or only their top few."""

import math

import pytest
import torch
from PIL import Image, ImageCms
from torch import nn
from torch.nn.functional import pad
from torchvision.transforms.functional import to_tensor

import advnoise
from advnoise import InputError
from advnoise.images.examples import EXAMPLES
from tests.evaluation.support import classifier, network, some_digits
from tests.support import GRADIENT_METHODS, ON_PIXELS, SIDE, difference, grey, linear, speckled


class Ending(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.network, self.function = linear().module, function

    def forward(self, batch):
        return self.function(
            self.network(batch), (batch - 128 / 255).flatten(1).norm(dim=1)[:, None]
        )


def ending_in(function, **options):
    """`function` takes the logits and the picture's distance from grey."""
    return advnoise.Classifier(Ending(function), **ON_PIXELS | options)


def nan_past(reach):
    return ending_in(lambda logits, distance: logits.where(distance < reach, math.nan))


@pytest.mark.parametrize("method", [*GRADIENT_METHODS, "square"])
def test_nan_for_every_attacked_picture_is_a_miss(method):
    budget = {"queries": 20} if method == "square" else {"iterations": 6}
    result = advnoise.attack(grey(), 1, method, nan_past(1e-4), **budget)
    assert not result.success
    assert (result.label, result.label_index, result.probability) == ("no answer", -1, 0)
    assert "NaN" in result.message and "nan" not in str(result.to_dict())


def test_nan_for_the_photo_itself_is_refused():
    for call in advnoise.classify, advnoise.attack:
        with pytest.raises(InputError, match="NaN"):
            call(speckled((SIDE, SIDE)), model=nan_past(1))


def test_nan_is_no_class_on_the_map_nor_after_an_edit():
    model = nan_past(3)
    result = advnoise.attack(grey(), 1, model=model)
    plane = advnoise.boundary(result, model)
    far = {top for along, aside, top in plane.samples if abs(aside) * result.l2_raw > 4}
    assert far == {-1} and (plane.classes[0] == -1).all()
    assert plane.labels[-1] == plane.crossing.label == "no answer"
    findings = advnoise.check(speckled((SIDE, SIDE)), 1, model=model)
    assert (findings[0].label, findings[0].holds) == ("no answer", False)


@pytest.mark.parametrize("value", [-1e9, -math.inf])
def test_masked_classes_change_neither_an_attack_nor_a_sticker(value):
    plain = ending_in(lambda logits, _: logits)
    masked = ending_in(lambda logits, _: pad(logits, (0, 2), value=value))
    one, other = (advnoise.attack(grey(), 2, model=model) for model in (plain, masked))
    assert other.success and other.l2 == pytest.approx(one.l2, rel=0.01)
    digits = nn.Sequential(network(), nn.ConstantPad1d((0, 2), value))
    assert advnoise.sticker(
        1, classifier(digits, None), 0.7, 40, [picture for picture, _ in some_digits(10)]
    ).works


def test_a_rounded_softmax_is_attacked_and_reported_as_it_answers():
    model = ending_in(lambda logits, _: pad(logits, (0, 27), value=-7).softmax(1).round(decimals=2))
    result = advnoise.attack(grey(), 1, model=model)
    answer = model.module.module(to_tensor(result.image)[None])[0, 1].item()
    assert result.success and 0.9 <= answer == pytest.approx(result.probability, abs=0.01)


def test_deepfool_takes_models_with_different_classes():
    wide = ending_in(lambda logits, _: pad(logits, (20, 0), value=-9), name="wide")
    for models in [wide, linear()], [linear(), wide]:
        result = advnoise.attack(grey(), method="deepfool", model=models)
        assert result.success and result.l2_raw == pytest.approx(0.5, rel=0.15)


def service(shape):
    """Twenty classes, of which `shape` gets the probabilities."""
    weights = torch.randn(3 * SIDE * SIDE, 20, generator=torch.Generator().manual_seed(0)) / 8

    def truth(picture):
        return ((to_tensor(picture.resize((SIDE, SIDE))).flatten() - 0.5) @ weights).softmax(0)

    return truth, lambda pictures: [shape(truth(picture)) for picture in pictures]


def top_five(chances):
    return chances * (chances >= chances.topk(5).values[-1])


@pytest.mark.parametrize("unit", [1, 100])
def test_a_top_five_keeps_its_probabilities_and_gives_true_verdicts(unit):
    truth, function = service(lambda chances: unit * top_five(chances))
    model, photo = advnoise.BlackBox(function), speckled((SIDE, SIDE))
    top = advnoise.classify(photo, model)
    assert [p.probability for p in top] == pytest.approx(truth(photo).topk(5).values.tolist())
    result = advnoise.attack(photo, top[1].index, "square", model, threshold=0.6)
    assert 0.6 <= truth(result.image)[top[1].index] == pytest.approx(result.probability)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (lambda chances: [*top_five(chances), 1 - top_five(chances).sum()], "remainder"),
        (lambda chances: 100 * chances.topk(5).values, "sorted"),
    ],
)
def test_a_top_five_that_would_be_misread_is_refused(shape, cause):
    with pytest.raises(InputError, match=cause):
        advnoise.BlackBox(service(shape)[1])


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_any_script_reads_an_example_as_we_do(path):
    assert not difference(Image.open(path).convert("RGB"), advnoise.load_photo(path)).any()


def test_the_verdict_says_when_converting_the_photo_changed_its_label(tmp_path):
    model = linear()
    photo = advnoise.attack(grey(), 1, model=model).image
    labels = [advnoise.classify(each, model)[0].label for each in (photo, photo.rotate(180))]
    assert labels[0] != labels[1]
    (exif := Image.Exif())[274] = 3
    photo.save(tmp_path / "turned.png", exif=exif)
    message = advnoise.attack(tmp_path / "turned.png", model=model).message
    assert f'is then "{labels[1]}"' in message and f'file gets "{labels[0]}"' in message

    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo.save(tmp_path / "plain.png", icc_profile=profile)
    grey().save(tmp_path / "same.png", exif=exif)
    for name in "plain.png", "same.png":
        assert "converted" not in advnoise.attack(tmp_path / name, model=model).message
