"""From a folder or a dataset to labelled pictures, as the model is shown them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset

from advnoise.errors import InputError
from advnoise.evaluation import datasets
from advnoise.evaluation.model_under_test import ModelUnderTest
from advnoise.images.files import as_path, visible
from advnoise.images.photo import load_photo
from advnoise.images.read_array import Array
from advnoise.labels import Classes, Labels
from advnoise.models import mnist

Data = str | os.PathLike[str] | Iterable[tuple[Any, Any]] | Dataset[Any]
SHIPPED = "digits"
"""Stands for the digits in the package, unless a folder has that name."""
SPLITS = ("train", "training", "val", "valid", "validation", "test", "testing")
SIDECARS = (".txt", ".csv", ".json", ".jsonl", ".xml", ".xmp", ".aae", ".md")
"""Files that describe photos. Any other file is taken for one, whatever its name."""


@dataclass(frozen=True)
class Sample:
    name: str
    label: Classes
    levels: Tensor
    example: Path
    """Where its example is saved, within the folder for those."""


@dataclass(frozen=True)
class Unreadable:
    photo: str
    cause: str


@dataclass(frozen=True)
class Source:
    name: str
    size: int | None
    samples: Iterator[Sample | Unreadable]


def open_data(data: Data, tested: ModelUnderTest) -> Source:
    """Photos are read one at a time, as they are needed. A folder's names are checked now."""
    if isinstance(data, str | os.PathLike):
        if data == SHIPPED and not Path(SHIPPED).is_dir():
            pairs = [(picture, str(label)) for picture, label in mnist.held_out()]
            return Source(SHIPPED, len(pairs), _from_pairs(pairs, tested))
        return _from_folder(as_path(data), tested)
    if not isinstance(data, Iterable) and not datasets.is_indexed(data):
        raise InputError(
            f"The data is a folder, or yields (photo, label); it cannot be {type(data).__name__}."
        )
    return Source(type(data).__name__, datasets.length(data), _from_pairs(data, tested))


def _from_folder(root: Path, tested: ModelUnderTest) -> Source:
    if not root.is_dir():
        raise InputError(f'"{root}" {"is not a folder" if root.exists() else "does not exist"}.')
    entries = visible(root)
    folders = [entry for entry in entries if entry.is_dir()]
    by_name = {folder.name.lower(): folder for folder in folders}
    splits = [by_name[name] for name in SPLITS if name in by_name]
    if splits and not tested.classifier.labels.find(splits[-1].name):
        raise InputError(
            f'"{root}" is split into {" and ".join(f.name for f in splits)}. '
            f'Name the part to evaluate, such as "{splits[-1]}".'
        )
    labels = [_label(f.name, tested.classifier.labels, f'The folder "{f}"') for f in folders]
    files = [list(_files(folder)) for folder in folders]
    if not any(files):
        raise InputError(f'"{root}" needs a subfolder for each class, with the photos in those.')
    suffixes = Image.registered_extensions()
    strays = [path for path in entries if path.suffix.lower() in suffixes and path not in folders]

    def samples() -> Iterator[Sample | Unreadable]:
        yield from (Unreadable(str(path), "It is in no class's subfolder.") for path in strays)
        for label, paths in zip(labels, files, strict=True):
            for path in paths:
                yield _sample(path, path, label, Path(path).relative_to(root), tested)

    return Source(str(root), len(strays) + sum(map(len, files)), samples())


def _files(folder: Path) -> Iterator[str]:
    """A folder that cannot be entered, or is a link, is given as a file: it will be listed."""
    try:
        entries = visible(folder)
    except OSError:
        yield str(folder)
        return
    for path in entries:
        if path.is_dir() and not path.is_symlink():
            yield from _files(path)
        elif path.suffix.lower() not in SIDECARS:
            yield str(path)


def _from_pairs(data: Any, tested: ModelUnderTest) -> Iterator[Sample | Unreadable]:
    labels = tested.classifier.labels
    by_number = datasets.renumbering(data, labels)
    for position, pair in enumerate(datasets.pairs(data)):
        name = f"photo {position}"
        if isinstance(pair, OSError):
            yield Unreadable(name, str(pair))
            continue
        photo, given = pair
        if np.prod(np.shape(given)) != 1:
            raise InputError("The data yields one-hot or several labels. Give one label a photo.")
        given = given.item() if hasattr(given, "item") else given
        given = int(given) if isinstance(given, float) and given.is_integer() else given
        label = by_number.get(given) or _label(given, labels, f"The label of {name}")
        file = Path(photo).name if isinstance(photo, str | os.PathLike) else f"{position}.png"
        name = str(photo) if isinstance(photo, str | os.PathLike) else name
        folder = label.name if label.index is None else labels.number_for(label.index)
        yield _sample(name, photo, label, Path(folder, file), tested)


def _label(given: Any, labels: Labels, owner: str) -> Classes:
    try:
        classes = labels.resolve(given)
    except InputError as error:
        raise InputError(f"{owner} fits no class of the model. {error}") from None
    if classes is None or max(classes.indices) >= len(labels):  # CLIP takes any words as a target
        raise InputError(f"{owner} fits no class of the model.")
    return classes


def _sample(
    name: str, photo: Any, label: Classes, example: Path, tested: ModelUnderTest
) -> Sample | Unreadable:
    try:
        picture = load_photo(photo)
    except InputError as error:
        if not isinstance(photo, str | os.PathLike | Image.Image | bytes):  # the program's fault
            raise InputError(f"{name.capitalize()} cannot be used. {error}") from error
        return Unreadable(name, str(error))
    # An array of the input's size comes from the user's own resize and crop.
    fitted = isinstance(photo, Array) and picture.size[::-1] == tested.shape[1:]
    return Sample(name, label, tested.levels(picture, fitted), example)
