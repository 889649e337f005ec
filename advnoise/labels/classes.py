"""The classes that a model predicts, and those that a run aims at."""

from dataclasses import dataclass

ANY_OTHER = "any other class"
NO_CLASS, NO_ANSWER = -1, "no answer"
"""The index and the label where a model gives NaN."""
Target = str | int | None


@dataclass(frozen=True)
class Prediction:
    index: int
    label: str
    probability: float
    description: str
    """The label, and what tells it from another of the same name: "crane (bird)"."""


@dataclass(frozen=True)
class Classes:
    """One class, or a group of them such as "dog"."""

    name: str
    indices: tuple[int, ...]

    @property
    def index(self) -> int | None:
        """None for a group."""
        return self.indices[0] if len(self.indices) == 1 else None


@dataclass(frozen=True)
class Aim:
    """The classes to reach or, without a target, to leave. Neither: leave what the model says."""

    target: Classes | None = None
    true_label: Classes | None = None
