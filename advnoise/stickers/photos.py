"""The photos that a sticker trains on, and the others that it is measured on."""

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from advnoise.errors import InputError
from advnoise.images import edits, files
from advnoise.images.examples import EXAMPLES
from advnoise.images.photo import Photo, load_photo
from advnoise.images.read_array import Array
from advnoise.models import mnist
from advnoise.models.sources import digits

Photos = Photo | Iterable[Photo] | None

MOST_PHOTOS = 80
LONGEST_SIDE = 800
FEWEST_TO_SPLIT = 6
"""Fewer would leave under three photos to measure on, so the examples serve for that."""
ALIKE_LEVELS = 3
"""Thumbnails that differ by less, on average, are of one photo at two sizes or qualities."""


@dataclass(frozen=True)
class Split:
    training: list[Image.Image]
    held_out: list[Image.Image]


def split(photos: Photos, model: str) -> Split:
    """No photo is on both sides, even if it is given twice or is one of the examples."""
    own = [] if photos is None else _distinct(_sources(photos))
    if photos is not None and not own:
        raise InputError("There are no photos. Give some, or leave them out to use the examples.")
    if len(own) < FEWEST_TO_SPLIT:
        examples = _distinct(_examples(model), besides=own)
        if own and 2 * len(examples) >= FEWEST_TO_SPLIT:
            return Split(own, examples)
        own += examples
    return Split(own[1::2], own[::2])


def _examples(model: str) -> Iterable[Photo]:
    if model in digits.NAMES:
        return _spread([picture for picture, _ in mnist.held_out()])
    return EXAMPLES


def _sources(photos: Any) -> list[Photo]:
    single = isinstance(photos, str | bytes | bytearray | memoryview) or hasattr(photos, "read")
    single |= isinstance(photos, Array) and np.ndim(photos) < 4
    given = [photos] if single or not isinstance(photos, Iterable) else photos
    if not isinstance(given, list | tuple):  # it may be endless, or decode each photo
        given = itertools.islice(given, MOST_PHOTOS)
    return _spread([photo for source in given for photo in _within(source)])


def _within(source: Photo) -> Iterator[Photo]:
    """The pictures anywhere in a folder, or else the photo itself."""
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(files.as_path(source))):  # noqa: PTH112
        yield source
        return
    folder = files.as_path(source)
    found = [path for path in sorted(folder.rglob("*")) if _is_picture(path, folder)]
    if not found:
        raise InputError(f'The folder "{folder}" has no pictures.')
    yield from found


def _is_picture(path: Path, folder: Path) -> bool:
    hidden = any(map(files.is_hidden, path.relative_to(folder).parts))
    return path.suffix.lower() in files.PICTURE_SUFFIXES and not hidden and path.is_file()


def _spread(sources: list[Any]) -> list[Any]:
    count = min(len(sources), MOST_PHOTOS)
    return [sources[n * len(sources) // count] for n in range(count)]


def _distinct(sources: Iterable[Photo], besides: Iterable[Image.Image] = ()) -> list[Image.Image]:
    photos, seen = [], [_thumbnail(photo) for photo in besides]
    for source in sources:
        photo = edits.within(load_photo(source), LONGEST_SIDE)
        thumbnail = _thumbnail(photo)
        if all(np.abs(thumbnail - other).mean() >= ALIKE_LEVELS for other in seen):
            photos.append(photo)
            seen.append(thumbnail)
    return photos


def _thumbnail(photo: Image.Image) -> np.ndarray:
    return np.asarray(photo.resize((16, 16), Image.Resampling.BOX), np.float32)
