"""Data sets as programs hold them: their rows, batches, and what their class numbers mean."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sized
from functools import partial
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset, DataLoader, Dataset, IterableDataset, Subset
from torchvision.datasets import DatasetFolder

from advnoise.errors import InputError
from advnoise.images.read_array import Array
from advnoise.labels import Classes, Labels

PHOTO_KEYS = ("image", "img", "images", "photo", "pixel_values", "input", "x")
LABEL_KEYS = ("label", "labels", "target", "class", "y")


def is_indexed(data: object) -> bool:
    return (
        isinstance(data, Dataset)
        and isinstance(data, Sized)
        and not isinstance(data, IterableDataset)
    )


def length(data: Any) -> int | None:
    """In photos, as far as that can be told without reading any."""
    rows = data[0] if _is_x_and_y(data) else data.dataset if isinstance(data, DataLoader) else data
    return len(rows) if isinstance(rows, Sized) else None


def pairs(data: Any) -> Iterator[tuple[Any, Any] | OSError]:
    """Each photo with its label, or why it could not be read."""
    batched = _is_x_and_y(data) or (isinstance(data, DataLoader) and data.batch_sampler is not None)
    for position, read in enumerate(_reads([data] if _is_x_and_y(data) else data)):
        try:
            row = read()
        except OSError as error:
            yield error
            continue
        photo, label = _pair(row, position)
        is_batch = batched or (isinstance(photo, Array) and len(photo.shape) == 4)
        if is_batch and np.ndim(label) and len(label) != len(photo):
            raise InputError(f"The data has {len(label)} labels for {len(photo)} photos.")
        yield from (
            zip(photo, label, strict=True) if is_batch and np.ndim(label) else [(photo, label)]
        )


def _is_x_and_y(data: Any) -> bool:
    two = isinstance(data, tuple | list) and len(data) == 2
    return two and isinstance(data[0], Array) and np.ndim(data[1]) > 0


def _reads(data: Any) -> Iterator[Callable[[], Any]]:
    if is_indexed(data):  # by index, so that one bad file does not end the iteration
        return (partial(data.__getitem__, n) for n in range(len(data)))
    return (itertools.repeat(row).__next__ for row in data)


def _pair(row: Any, position: int) -> tuple[Any, Any]:
    if isinstance(row, Mapping):
        found = [next((k for k in keys if k in row), None) for keys in (PHOTO_KEYS, LABEL_KEYS)]
        if None in found:
            raise InputError(f'The rows have the keys {list(row)}. Name two "image" and "label".')
        row = [row[key] for key in found]
    if not isinstance(row, tuple | list) or len(row) != 2:
        raise InputError(
            f"The data must yield (photo, label), but row {position} is not such a pair."
        )
    return row[0], row[1]


def renumbering(data: Any, labels: Labels) -> dict[int, Classes]:
    """The model's classes for the data's own numbers. Empty if those are the model's indices."""
    if isinstance(data, Subset | DataLoader):
        return renumbering(data.dataset, labels)
    if isinstance(data, ConcatDataset):
        first, *others = (renumbering(part, labels) for part in data.datasets)
        if any(other != first for other in others):
            raise InputError("The data's parts number their classes differently. Evaluate each.")
        return first
    names = _class_names(data)
    found = {number: classes for number, name in names.items() if (classes := labels.find(name))}
    moved = [number for number, classes in found.items() if classes.index != number]
    complete = len(names) == len(labels)
    if len(found) == len(names):
        if moved and complete and not labels.are_named:
            raise InputError(
                f"The data's class {moved[0]} is called \"{names[moved[0]]}\", and the model's "
                "classes have no names to tell which number it means. Give the model its labels."
            )
        return found if moved else {}
    # An ImageFolder numbers whichever subfolders it finds, so the numbers alone mean little.
    conflict = any(not names[number].isdecimal() for number in moved)
    if isinstance(data, DatasetFolder) and labels.are_named and (conflict or not complete):
        unknown = next(name for number, name in names.items() if number not in found)
        raise InputError(f'The folder "{unknown}" fits no class of the model. Rename it.')
    return {}


def _class_names(data: Any) -> dict[int, str]:
    """By number, from a torchvision data set or a Hugging Face one."""
    if getattr(data, "target_transform", None):
        return {}
    features = getattr(data, "features", None)
    if isinstance(features, Mapping):
        label = next((features[key] for key in LABEL_KEYS if key in features), None)
        return dict(enumerate(getattr(label, "names", ())))
    return {number: str(name) for name, number in getattr(data, "class_to_idx", {}).items()}
