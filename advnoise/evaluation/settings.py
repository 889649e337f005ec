"""What an evaluation is asked. It needs no torch, so that bad settings are refused at once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral
from pathlib import Path
from typing import Any

from advnoise.errors import InputError

NORMS = {"linf": "L∞", "l2": "L2"}
LARGEST = {"linf": 1, "l2": 1000}
DEFAULT_EPS = (2 / 255, 4 / 255)


def whole_levels(eps: float) -> int:
    """How far a pixel can move. The slack lets 4/255, after a float's rounding, allow four."""
    return math.floor(eps * 255 * (1 + 1e-6))


def spelled(eps: float) -> str:
    """As papers write it, and as it can be typed: 4/255, or 0.3."""
    short = f"{eps:.4g}"
    if float(short) == eps:
        return short
    return f"{round(eps * 255)}/255" if round(eps * 255) / 255 == eps else repr(eps)


@dataclass(frozen=True)
class Settings:
    eps: tuple[float, ...]
    """In rising order, on the 0–1 scale."""
    norm: str
    seed: int

    @classmethod
    def checked(cls, eps: Any, norm: Any, seed: Any) -> "Settings":
        name = str(norm).lower().replace("-", "").replace("_", "").replace("∞", "inf")
        name = {"inf": "linf", "2": "l2"}.get(name, name)
        if name not in NORMS:
            raise InputError(f'The norm is "linf" or "l2", not {norm!r}.')
        if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"The seed is a whole number from 0 up, not {seed!r}.")
        if eps is None:
            eps = DEFAULT_EPS if name == "linf" else ()
        given = eps.tolist() if hasattr(eps, "tolist") else eps
        if isinstance(given, str) or not isinstance(given, Iterable):
            given = [given]
        if not (budgets := sorted({_budget(value, name) for value in given})):
            raise InputError("Give at least one eps, such as 4/255 for linf or 0.5 for l2.")
        return cls(tuple(budgets), name, int(seed))


def _budget(value: Any, norm: str) -> float:
    try:
        top, slash, bottom = str(value).partition("/")
        eps = float(Fraction(float(top)) / Fraction(float(bottom) if slash else 1))
    except (ValueError, ArithmeticError):
        raise InputError(f"eps is a number or a fraction such as 4/255, not {value!r}.") from None
    if not 0 <= eps <= LARGEST[norm]:
        hint = f" For {eps:g} levels, write {eps:g}/255." if 1 < eps <= 255 else ""
        raise InputError(
            f"eps runs from 0 to {LARGEST[norm]}, with pixels from 0 to 1, not {value}.{hint}"
        )
    if eps and not whole_levels(eps):
        raise InputError(
            f"eps {value} is under 1/255, the least by which an 8-bit picture can change, "
            "so every model would seem robust."
        )
    return eps


def check_report_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f'Cannot save the report as "{path.name}": use .html.')
