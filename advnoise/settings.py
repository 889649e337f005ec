"""Values that the user may set. Sliders, flags and validation all derive from them."""

import numbers
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from advnoise.errors import InputError


@dataclass(frozen=True)
class Setting:
    """A number."""

    name: str
    help: str
    default: float
    limits: tuple[float, float]
    """The least and the most that is accepted."""
    slider: tuple[float, float, float]
    """The part of that range worth exploring, and the slider's step."""
    whole: bool = False

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize() if len(self.name) > 1 else self.name

    @property
    def type(self) -> type:
        return int if self.whole else float

    def checked(self, value: object) -> float:
        """The value to use, which for None is the default."""
        if value is None:
            return self.default
        low, high = self.limits
        real = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if real and low <= value <= high and not (self.whole and value % 1):  # type: ignore[operator]
            return self.type(value)
        kind = "a whole number" if self.whole else "a number"
        raise InputError(
            f"{self.label} must be {kind} from {low:.10g} to {high:.10g}, not {value!r}."
        )


@dataclass(frozen=True)
class Switch:
    """On or off."""

    name: str
    help: str
    levels: Mapping[str, str] = field(default_factory=dict)
    """Words that it takes for more than on, with their help."""
    default: bool | None = False
    """None where it depends on other options."""
    type: ClassVar = bool

    def checked(self, value: object) -> Any:
        if isinstance(value, str) and (word := value.strip().lower()) in self.levels:
            return word
        if value not in (None, False, True):
            more = "".join(f', or "{word}"' for word in self.levels)
            raise InputError(f"{self.name} must be True or False{more}, not {value!r}.")
        return self.default if value is None else bool(value)


@dataclass(frozen=True)
class Choice:
    """One of several words, of which the first is the default."""

    name: str
    words: Collection[str]
    respell: Callable[[str], str]
    """From the lower case of what was typed to its usual spelling."""
    type: ClassVar = str

    @property
    def help(self) -> str:
        return f"One of {', '.join(self.words)}."

    def checked(self, value: object) -> str:
        word = self.respell(str(value or next(iter(self.words))).strip().lower())
        if word not in self.words:
            known = ", ".join(self.words)
            raise InputError(f'Unknown {self.name} "{value}". Choose from: {known}.')
        return word


def step_size(default: float, slider: tuple[float, float, float], help: str) -> Setting:
    return Setting("step_size", help, default, (1e-9, 255), slider)


def iterations(default: int, most: int = 500) -> Setting:
    help = "The most gradient steps to take."
    return Setting("iterations", help, default, (1, 10_000), (1, most, 1), whole=True)


def threshold(targeted: bool) -> Setting:
    help = (
        "The probability that the target must reach (default 0.9), "
        "or that must leave the photo's own label (default 0)."
    )
    return Setting("threshold", help, 0.9 if targeted else 0.0, (0, 0.999999), (0, 0.999, 0.001))
