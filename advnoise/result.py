"""What a run gives back."""

import functools
import math
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from advnoise import files
from advnoise.errors import InputError
from advnoise.preview import Preview

if TYPE_CHECKING:
    from advnoise.patch import Patch
    from advnoise.plan import Plan


@dataclass(frozen=True)
class Prediction:
    index: int
    label: str
    probability: float


@dataclass(frozen=True)
class Record:
    """One iteration, as plotted."""

    iteration: int
    probability: float
    l2: float
    seconds: float


@dataclass(frozen=True, eq=False)
class Report:
    """The figures of a result, without its pictures."""

    success: bool
    message: str
    probability: float
    """The target's or, without a target, one minus the original label's."""
    start_probability: float
    """The same, for the photo without noise."""
    l2: float
    l2_raw: float
    largest_change: int
    """In levels of 255."""
    size: tuple[int, int]
    target: str | None
    target_index: int | None
    model: str
    seconds: float
    plan: "Plan" = field(repr=False)
    before: tuple[Prediction, ...] = field(repr=False)
    after: tuple[Prediction, ...] = field(repr=False)
    history: tuple[Record, ...] = field(repr=False)
    seen_box: tuple[float, float, float, float] = field(repr=False)
    """The part of the photo that the model looks at: left, top, right, bottom."""

    @property
    def label(self) -> str:
        return self.after[0].label

    @property
    def label_index(self) -> int:
        return self.after[0].index

    @property
    def iterations(self) -> int:
        return self.history[-1].iteration

    @property
    def psnr(self) -> float:
        """In decibels; infinite when nothing changed."""
        return 10 * math.log10(3 * math.prod(self.size) / self.l2_raw**2) if self.l2 else math.inf

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        names = ["success", "message", "label", "label_index", "probability", "l2", "l2_raw"]
        names += ["largest_change", "target", "target_index", "model", "iterations", "seconds"]
        return {name: getattr(self, name) for name in names} | {
            "psnr": self.psnr if self.l2 else None,
            **{name: value for name, value in asdict(self.plan).items() if name != "overtime"},
            "before": [asdict(prediction) for prediction in self.before],
            "after": [asdict(prediction) for prediction in self.after],
        }


@dataclass(frozen=True, eq=False)
class Result(Report):
    """A real picture and what the untouched model makes of it.

    When `success` is false, the picture and the figures are the closest attempt's.
    """

    original: Image.Image = field(repr=False)
    _picture: Image.Image = field(repr=False)
    _jpeg: bytes | None = field(repr=False)

    @functools.cached_property
    def image(self) -> Image.Image:
        """The picture. It is the caller's copy: changing it does not change what `save` writes."""
        return self._picture.copy()

    def report(self) -> Report:
        return Report(**{f.name: getattr(self, f.name) for f in fields(Report)})

    def preview(self) -> Preview:
        return Preview.of(self.original, self._picture)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the verified pixels, whole, or raise `InputError`."""
        path = files.as_path(path)
        if not self.success:
            raise InputError(f"There is no verified picture to save. {self.message}")
        files.check_suffix(path, self.plan.format)
        with files.whole_file(path) as file:
            if self._jpeg and path.suffix.lower() in files.JPEG_SUFFIXES:
                file.write(self._jpeg)
            else:
                self._picture.save(file, **files.LOSSLESS[path.suffix.lower()])
        return path

    def save_figure(self, path: str | os.PathLike[str]) -> Path:
        """Write a PNG or PDF for slides: both pictures, the noise, the labels and both curves."""
        from advnoise.figures import save_figure  # matplotlib is slow to import

        return save_figure(self, self.preview(), files.as_path(path))


@dataclass(frozen=True, eq=False)
class Step(Record):
    """One iteration of `stream`."""

    result: Result | None
    """The best verified result so far. The last step always has the outcome."""
    noise: "Patch" = field(repr=False)
    last: bool = False
