import numpy as np
import pytest

from advnoise import InputError
from advnoise.models.labels import Labels, imagenet


@pytest.mark.parametrize(
    ("typed", "index"),
    [
        ("Golden Retriever", 207),
        ("golden_retriever", 207),
        (' "golden-retriever"\u00a0', 207),
        (" 207 ", 207),
        (np.int64(207), 207),
        ("n02099601", 207),
        ("Carassius auratus", 1),
        ("tabby, tabby cat", 281),
        ("jack o’lantern", 607),
        ("missile", 657),
        (0, 0),
        ("Any other class", None),
        (None, None),
    ],
)
def test_names_as_people_type_them(typed, index):
    assert getattr(imagenet().resolve(typed), "index", None) == index


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("golden retreiver", "golden retriever. .207"),
        ("crane", "134.*517"),
        ("Cardigan", "264.*474"),
        ("great white", "great white shark"),
        ("1000", "0 to 999"),
        ("-1", "0 to 999"),
        (-1, "0 to 999"),
        (" ", "blank"),
        (True, "name or index"),
        (1.5, "name or index"),
    ],
)
def test_what_names_no_single_class(typed, said):
    with pytest.raises(InputError, match=said):
        imagenet().resolve(typed)


def test_every_class_can_be_typed():
    labels = imagenet()
    assert [labels.resolve(labels.spelling(labels.one(n))).index for n in range(1000)] == list(
        range(1000)
    )


def test_own_labels_that_look_like_numbers_or_like_each_other():
    labels = Labels(["5", "10", "A-", "A", "a", "-1"])
    assert [labels.resolve(typed).index for typed in ("5", 5, "10", "A-", "A", "a", "-1")] == [
        0,
        5,
        1,
        2,
        3,
        4,
        5,
    ]
