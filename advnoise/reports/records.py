"""What is reported, as plain data that holds no picture and no tensor."""

import math
from dataclasses import asdict, dataclass, field
from enum import Enum
from typing import Any

from advnoise.labels import Aim, Prediction
from advnoise.options import RULES, Options

AS_SAVED = "As saved"
"""The view of the file itself, in the model's own pipeline."""
OTHER_MODELS = "Other models"
"""The group of findings on models that were not attacked."""
DRAWS_TO_WIN = 100
"""Of a random model, in a row. A picture that wins under 95% of draws passes once in 169 tries."""
THRESHOLDS = (0.5, 0.75, 0.9, 0.97, 0.99, 0.999)
"""Those at which the price of confidence is found."""


class Outcome(Enum):
    """Why a search ended."""

    UNNEEDED = "The photo meets the goal without noise."
    REACHED = "A picture is verified, and no better one is wanted."
    SPENT = "The iterations are used up."
    STOPPED = "The caller asked it to stop."
    FLAT = "The gradient is zero, so there is no way to go."


@dataclass(frozen=True)
class Record:
    """One iteration, as plotted."""

    iteration: int
    probability: float
    l2: float
    seconds: float


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    lost: str | None
    """The first view in which the picture misses its goal."""
    lost_on: str | None
    """That view's model."""
    on_top: bool
    """Whether that view's top class is one that the goal wants, at whatever probability."""
    met_before: bool
    """Whether the photo met the goal as it came."""
    random: bool
    """Whether the model's answers are."""
    differentiable: bool
    """Whether the model of the lost view is or, if none was lost, every model."""
    caveats: tuple[str, ...]


@dataclass(frozen=True)
class ModelVerdict:
    """What one of a run's models makes of the result."""

    model: str
    label: str
    label_index: int
    probability: float
    """As in a result."""


@dataclass(frozen=True, eq=False)
class Report:
    """The figures of a result, without its pictures."""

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
    model: str
    """The first, of several. The labels and probabilities outside `models` are this one's."""
    models: tuple[ModelVerdict, ...] = field(repr=False)
    verified_views: tuple[str, ...] = field(repr=False)
    queries: int
    """Pictures that a model was shown, verification in its own pipeline included."""
    seconds: float
    seconds_to_success: float | None
    """Until the first verified picture."""
    ending: Ending = field(repr=False)
    aim: Aim = field(repr=False)
    options: Options = field(repr=False)
    before: tuple[Prediction, ...] = field(repr=False)
    after: tuple[Prediction, ...] = field(repr=False)
    history: tuple[Record, ...] = field(repr=False)
    path: tuple[tuple[float, float], ...] = field(repr=False)
    """The search's steps: how far along the final noise and how far aside, in lengths of it."""
    seen_box: tuple[float, float, float, float] = field(repr=False)
    """The part of the photo that the model looks at: left, top, right, bottom."""

    def __getattr__(self, name: str) -> Any:
        """Each option is an attribute too, as it is a field of the JSON."""
        if name in RULES or name == "settings":
            return self.options.to_dict()[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @property
    def success(self) -> bool:
        return self.ending.lost is None

    @property
    def target(self) -> str | None:
        return self.aim.target.name if self.aim.target else None

    @property
    def target_index(self) -> int | None:
        """None without a target, and for a group."""
        return self.aim.target.index if self.aim.target else None

    @property
    def true_label(self) -> str | None:
        return self.aim.true_label.name if self.aim.true_label else None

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
        names += ["largest_change", "target", "target_index", "true_label", "model"]
        names += ["iterations", "queries", "seconds"]
        return {name: getattr(self, name) for name in names} | {
            "psnr": self.psnr if self.l2 else None,
            **self.options.to_dict(),
            "models": [asdict(verdict) for verdict in self.models],
            "verified_views": list(self.verified_views),
            "before": [asdict(prediction) for prediction in self.before],
            "after": [asdict(prediction) for prediction in self.after],
        }


@dataclass(frozen=True)
class Finding:
    """What one model sees after one edit."""

    group: str
    """The kind of edit."""
    edit: str
    model: str
    label: str
    label_index: int
    label_probability: float
    probability: float | None
    """As in a result. None for another model that has other classes."""
    holds: bool | None
    """Whether the target is on top or, without a target, the clean photo's label is not."""
    clean: Prediction | None
    """The top class of the original photo after the same edit."""
