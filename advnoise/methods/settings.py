"""A number that the user may set. Sliders, flags and validation all derive from it."""

import numbers
from dataclasses import dataclass

from advnoise.errors import InputError


@dataclass(frozen=True)
class Setting:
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

    def checked(self, value: object) -> float:
        """The value to use, which for None is the default."""
        if value is None:
            return self.default
        low, high = self.limits
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            number = float(value)
            if low <= number <= high and (number.is_integer() or not self.whole):
                return int(number) if self.whole else number
        kind = "a whole number" if self.whole else "a number"
        raise InputError(
            f"{self.label} must be {kind} from {low:.10g} to {high:.10g}, not {value!r}."
        )


def step_size(default: float, slider: tuple[float, float, float], help: str) -> Setting:
    return Setting("step_size", help, default, (1e-9, 255), slider)


def iterations(default: int, most: int = 500) -> Setting:
    help = "The most gradient steps to take."
    return Setting("iterations", help, default, (1, 10_000), (1, most, 1), whole=True)


def threshold(targeted: bool) -> Setting:
    help = "The probability that the target must reach, or that must leave the photo's own label."
    return Setting("threshold", help, 0.9 if targeted else 0.0, (0, 0.999999), (0, 0.999, 0.001))


SEED = Setting("seed", "Seeds the edits drawn when surviving.", 0, (0, 2**32 - 1), (0, 99, 1), True)
