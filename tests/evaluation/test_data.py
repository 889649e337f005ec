import gc
import re

import numpy as np
import pytest
import torch
from torch import nn
from torchvision import datasets, transforms

import advnoise
from advnoise import InputError
from advnoise.evaluation.data import Sample
from tests.evaluation.support import classifier, folder_of, network, pixels, some_digits
from tests.support import speckled

WORDS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905


def always(index):
    """A model of ImageNet's classes with one answer."""
    layer = nn.Linear(3, 1000).requires_grad_(False)
    layer.bias[index] = 100
    return advnoise.Classifier(nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), layer), size=32)


def test_folders_are_named_by_name_synonym_id_number_or_group(tmp_path):
    names = ["Golden_Retriever", "n02099601", "207", "dogs", "Carassius auratus"]
    root = folder_of([(speckled((40, 50)), n) for n in range(5)], tmp_path / "data", names)
    found = advnoise.evaluate(root, always(207), 0)
    by_folder = {r.photo.split("/")[-2]: (r.label_index, r.stands(0)) for r in found.records}
    expected = [(207, True)] * 3 + [(None, True), (1, False)]
    assert by_folder == dict(zip(names, expected, strict=True))


def test_a_folder_that_fits_no_class_is_refused_before_the_work(tmp_path, cache):
    root = folder_of(some_digits(10), tmp_path / "data", [*"012345678", "zebra"])
    with pytest.raises(InputError, match=r'zebra" fits no class'):
        advnoise.evaluate(root, "digits", 0.1)
    assert not cache.exists()


def test_unreadable_files_are_listed_and_stop_nothing(tmp_path):
    root = folder_of(some_digits(3), tmp_path / "data")
    (root / "0" / "broken.png").write_bytes(b"not a picture")
    (root / "0" / ".DS_Store").write_bytes(b"")
    (root / ".ipynb_checkpoints").mkdir()
    (root / "README.txt").write_text("notes")
    (root / "1" / "001.png").rename(root / "stray.png")
    (root / "2" / "deeper").mkdir()
    (root / "2" / "002.png").rename(root / "2" / "deeper" / "002.png")
    found = advnoise.evaluate(root, "digits", 0)
    assert [file.photo for file in found.unreadable] == [
        f"{root}/stray.png",
        f"{root}/0/broken.png",
    ]
    assert (len(found.records), found.clean_accuracy) == (2, 1)


@pytest.mark.parametrize("transform", [None, transforms.ToTensor(), np.array])
def test_an_image_folder_is_read_by_its_class_names_and_survives_a_bad_file(transform, tmp_path):
    root = folder_of(some_digits(10), tmp_path / "data", WORDS)
    (root / "five" / "broken.png").write_bytes(b"not a picture")
    model = classifier(network(), WORDS)
    found = advnoise.evaluate(datasets.ImageFolder(root, transform), model, 0.3)
    expected = advnoise.evaluate(root, model, 0.3)
    assert len(found.unreadable) == 1 and found.clean_accuracy >= 0.9
    assert [(r.margin, r.fooled_as) for r in found.records] == [
        (r.margin, r.fooled_as) for r in expected.records
    ]


def test_accuracy_near_chance_warns_of_label_order_and_preprocessing():
    shifted = [(picture, (label + 1) % 10) for picture, label in some_digits(20)]
    with pytest.warns(UserWarning, match="label order.*preprocessing"):
        assert "near_chance" in advnoise.evaluate(shifted, "digits", 0).notes


def test_no_more_than_a_few_batches_of_photos_are_held():
    picture, held = some_digits(1)[0][0], []

    def photos():
        for number in range(600):
            if number in (299, 599):
                held.append(sum(type(thing) is Sample for thing in gc.get_objects()))
            yield picture, 0

    assert len(advnoise.evaluate(photos(), "digits", 0).records) == 600
    assert 99 <= held[1] <= held[0]


def test_examples_keep_distinct_names_and_never_replace_a_photo(tmp_path):
    root = folder_of(some_digits(1), tmp_path / "data")
    some_digits(1)[0][0].save(root / "0" / "000.bmp")
    found = advnoise.evaluate(root, "digits", 0.3)
    assert len(set(found.save_examples(tmp_path / "examples"))) == 2
    with pytest.raises(InputError, match="is an input"):
        found.save_examples(root)


DIGIT = some_digits(1)[0][0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": "nowhere"}, "does not exist"),
        ({"data": []}, "no photo"),
        ({"data": 5}, "cannot be int"),
        ({"data": [DIGIT]}, "not such a pair"),
        ({"data": [(DIGIT, 10)]}, "no class 10"),
        ({"data": [(DIGIT, None)]}, "fits no class"),
        ({"data": [(DIGIT, torch.eye(10)[0])]}, "one-hot"),
        ({"data": (torch.zeros(4, 1, 28, 28), torch.zeros(3))}, "3 labels for 4 photos"),
        ({"data": [{"picture": DIGIT, "label": 0}]}, "['picture', 'label']"),
        ({"data": [((pixels(DIGIT)[0] - 0.13) / 0.31, 0)]}, "normalised"),
        ({"eps": 4}, "write 4/255"),
        ({"eps": 0.5 / 255}, "under 1/255"),
        ({"eps": -0.1}, "from 0 to 1"),
        ({"eps": float("nan")}, "a number or a fraction"),
        ({"eps": "1/0"}, "a number or a fraction"),
        ({"eps": None, "norm": "L2"}, "at least one eps"),
        ({"norm": "l1"}, "l2, linf"),
        ({"seed": -1}, "seed"),
        ({"cluster": 8786}, "address or a Client"),
        ({"model": ["digits", "digits-robust"]}, "one model"),
        ({"model": advnoise.BlackBox(lambda pictures: [[1, 2]] * len(pictures))}, "BlackBox"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        advnoise.evaluate(**{"data": [(DIGIT, 0)], "model": "digits", "eps": 0.1} | changes)


def test_an_eps_just_short_of_a_level_is_pointed_out():
    assert "only 7/255" in advnoise.evaluate([(DIGIT, 0)], "digits", 0.031).notes["rounded_down"]
