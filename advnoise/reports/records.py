"""What is reported, as plain data that holds no picture and no tensor."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from advnoise.models.labels import Prediction
from advnoise.options import Options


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
    options: Options = field(repr=False)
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
            **{name: value for name, value in asdict(self.options).items() if name != "overtime"},
            "before": [asdict(prediction) for prediction in self.before],
            "after": [asdict(prediction) for prediction in self.after],
        }


@dataclass(frozen=True)
class Finding:
    """What one model sees after one edit."""

    edit: str
    model: str
    label: str
    label_index: int
    probability: float | None
    """As in a result. None for another model that has other classes."""
    holds: bool | None
    """Whether the target is on top or, without a target, the original label is not."""
    clean: Prediction | None
    """The top class of the original photo after the same edit."""
