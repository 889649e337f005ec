"""Data sets as programs hold them."""

from types import SimpleNamespace

import pytest
import torch
from torch.utils.data import ConcatDataset, DataLoader, Subset, TensorDataset
from torchvision.datasets import ImageFolder
from torchvision.transforms import ToTensor

import advnoise
from advnoise import InputError
from tests.evaluation.support import classifier, folder_of, network, pixels, some_digits

PAIRS = some_digits(10)
X = torch.cat([pixels(picture) for picture, _ in PAIRS])
Y = torch.tensor([label for _, label in PAIRS])
ROWS = [{"id": 7, "image": photo, "label": label} for photo, label in zip(X, Y, strict=True)]
WORDS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905


def verdicts(data, model="digits"):
    return [(r.label_index, r.margin) for r in advnoise.evaluate(data, model, 0).records]


@pytest.mark.parametrize(
    "data",
    [
        (X, Y),
        [X[:, 0].numpy(), Y.tolist()],
        (X, Y.float()[:, None]),
        DataLoader(TensorDataset(X, Y), batch_size=3),
        DataLoader(TensorDataset(X[:, 0], Y), batch_size=4),
        DataLoader(TensorDataset(X, Y), batch_size=None),
        list(zip(X.split(4), Y.split(4), strict=True)),
        ROWS,
        DataLoader(ROWS, batch_size=4),
    ],
)
def test_each_form_gives_the_same_records(data):
    assert verdicts(data) == verdicts(PAIRS)


@pytest.mark.parametrize("labels", [None, "0123456789"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: data,
        lambda data: Subset(Subset(data, range(6)), range(6)),
        lambda data: DataLoader(Subset(data, range(6)), batch_size=4),
        lambda data: ConcatDataset([Subset(data, range(2)), Subset(data, range(2, 6))]),
    ],
)
def test_an_image_folder_of_some_digits_is_labelled_by_its_folders(wrap, labels, tmp_path):
    some = [PAIRS[digit] for digit in (0, 1, 2, 5, 7, 9)]
    data = wrap(ImageFolder(folder_of(some, tmp_path / "data"), ToTensor()))
    assert verdicts(data, classifier(network(), labels and list(labels))) == verdicts(some)


def test_a_hugging_face_data_set_is_labelled_by_its_names():
    class Rows(list):
        features = {"label": SimpleNamespace(names=["five", "nine"])}  # noqa: RUF012

    rows = Rows({"img": X[digit], "label": number} for number, digit in enumerate((5, 9)))
    assert verdicts(rows, classifier(network(), WORDS)) == verdicts([PAIRS[5], PAIRS[9]])


@pytest.mark.parametrize(
    ("names", "labels", "cause"),
    [
        ([*WORDS[:9], "nein"], WORDS, '"nein" fits no class'),
        (["0", "1", "12"], list("0123456789"), '"12" fits no class'),
        ([*"012345678", "09"], None, "Give the model its labels"),
    ],
)
def test_folders_that_could_be_mislabelled_are_refused(names, labels, cause, tmp_path):
    data = ImageFolder(folder_of(PAIRS[: len(names)], tmp_path / "data", names))
    with pytest.raises(InputError, match=cause):
        advnoise.evaluate(data, classifier(network(), labels), 0)


def test_a_model_without_names_keeps_the_numbering_that_it_was_trained_on(tmp_path):
    data = ImageFolder(folder_of(PAIRS, tmp_path / "data", "abcdefghij"))
    assert verdicts(data, classifier(network(), None)) == verdicts(PAIRS)


def test_examples_of_a_model_whose_names_are_numbers_are_read_back_as_their_class(tmp_path):
    model = classifier(network(), [str(10 - n) for n in range(10)])
    advnoise.evaluate(PAIRS, model, 0.3).save_examples(tmp_path / "examples")
    with pytest.warns(UserWarning, match="near chance"):
        again = advnoise.evaluate(tmp_path / "examples", model, 0)
    assert all(r.photo.endswith(f"/{r.label_index}.png") for r in again.records)


def test_what_a_nas_or_a_labelling_tool_adds_is_no_photo(tmp_path):
    root = folder_of(PAIRS[:2], tmp_path / "data")
    for place in "@eaDir", "0/@eaDir/000.png", "1/#recycle":
        (root / place).mkdir(parents=True)
        PAIRS[5][0].save(root / place / "SYNOPHOTO_THUMB_XL.jpg")
    for name in "0/Thumbs.db", "0/000.xml":
        (root / name).write_text("about")
    found = advnoise.evaluate(root, "digits", 0)
    assert (len(found.records), found.unreadable) == (2, [])


def test_a_folder_of_splits_gets_a_hint(tmp_path):
    for split in "train", "val":
        folder_of(PAIRS, tmp_path / "data" / split)
    with pytest.raises(InputError, match=r'split into train and val.*data.val"'):
        advnoise.evaluate(tmp_path / "data", "digits", 0)
