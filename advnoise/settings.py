"""Values that the user may set. Sliders, flags and validation all derive from them."""

import math
import numbers
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar

from advnoise.errors import InputError

NORMS = {"linf": "L∞", "l2": "L2"}
LARGEST = {"linf": 1, "l2": 1000}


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


def whole_levels(eps: float) -> int:
    """How far a pixel can move. The slack lets 4/255, after a float's rounding, allow four."""
    return math.floor(eps * 255 * (1 + 1e-6))


def _norm_name(word: str) -> str:
    name = word.replace("-", "").replace("_", "").replace("∞", "inf")
    return {"inf": "linf", "2": "l2"}.get(name, name)


NORM = Choice("norm", ("l2", "linf"), _norm_name)


def checked_eps(value: Any, norm: str, rounded: bool = True) -> float:
    try:
        top, slash, bottom = str(value.item() if hasattr(value, "item") else value).partition("/")
        eps = float(Fraction(float(top)) / Fraction(float(bottom) if slash else 1))
    except (ValueError, ArithmeticError):
        raise InputError(f"eps is a number or a fraction such as 4/255, not {value!r}.") from None
    if not 0 <= eps <= LARGEST[norm]:
        hint = f" For {eps:g} levels, write {eps:g}/255." if 1 < eps <= 255 else ""
        raise InputError(
            f"eps runs from 0 to {LARGEST[norm]}, with pixels from 0 to 1, not {value}.{hint}"
        )
    if rounded and eps and not whole_levels(eps):
        raise InputError(
            f"eps {value} is under 1/255, the least by which an 8-bit picture can change, "
            "so every model would seem robust."
        )
    return eps
