"""What a run gives back."""

__lazy_modules__ = ["advnoise.reports.figures"]

import functools
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
from PIL import Image

from advnoise.errors import InputError
from advnoise.images import files
from advnoise.images.formats import FORMATS, LOSSLESS
from advnoise.images.preview import Preview
from advnoise.images.visibility import ssimulacra2
from advnoise.noise.perturbation import Perturbation
from advnoise.reports.figures import draw, save_figure
from advnoise.reports.records import Record, Report


@dataclass(frozen=True, eq=False)
class Result(Report):
    """A real picture and what the untouched model makes of it.

    When `success` is false, the picture and the figures are the closest attempt's.
    """

    perturbation: Perturbation = field(repr=False)
    """The noise on its grid, before any encoding."""
    _photo: Image.Image = field(repr=False)
    _unencoded: Image.Image = field(repr=False)
    _picture: Image.Image = field(repr=False)

    # Callers get copies, so that nothing they do changes what `save` writes.
    @functools.cached_property
    def original(self) -> Image.Image:
        return self._photo.copy()

    @functools.cached_property
    def image(self) -> Image.Image:
        return self._picture.copy()

    @functools.cached_property
    def noise(self) -> np.ndarray:
        """The result minus the photo, in whole levels: height × width × 3."""
        return np.asarray(self._picture, np.int16) - np.asarray(self._photo)

    @functools.cached_property
    def visibility(self) -> float:
        """SSIMULACRA 2: 100 is identical, 90 is hard to tell side by side, and 50 is plain."""
        return ssimulacra2(self._photo, self._picture)

    def _repr_png_(self) -> bytes:
        """How a notebook shows it."""

        file = io.BytesIO()
        draw(self, self.preview()).savefig(file, format="png", dpi=80)
        return file.getvalue()

    def report(self) -> Report:
        return Report(**{f.name: getattr(self, f.name) for f in fields(Report)})

    def preview(self) -> Preview:
        return Preview.of(self._photo, self._picture)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = True) -> Path:
        """Write the verified pixels, whole, or raise `InputError`."""
        path = files.as_path(path)
        if not self.success:
            raise InputError(f"There is no verified picture to save. {self.message}")
        format, suffix = FORMATS[self.options.format], path.suffix.lower()
        format.check_name(path)
        with files.whole_file(path, overwrite) as file:
            if suffix in LOSSLESS:
                self._picture.save(file, **LOSSLESS[suffix])
            else:
                self._unencoded.save(file, **format.encoders[suffix])
        return path

    def save_figure(self, path: str | os.PathLike[str], *, overwrite: bool = True) -> Path:
        """Write a PNG or PDF for slides: both pictures, the noise, the labels and both curves."""

        return save_figure(self, self.preview(), files.as_path(path), overwrite)


@dataclass(frozen=True, eq=False)
class Step(Record):
    """One iteration of `stream`."""

    result: Result | None
    """The best verified result so far. The last step always has the outcome."""
    noise: Perturbation = field(repr=False)
    last: bool = False


def outcomes(steps: Iterable[Step]) -> Iterator[Result]:
    """How each run among these steps ended."""
    return (step.result for step in steps if step.last and step.result)
