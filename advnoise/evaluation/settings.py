"""What an evaluation is asked. It needs no torch, so that bad settings are refused at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from advnoise.errors import InputError
from advnoise.settings import NORM, checked_eps

DEFAULT_EPS = (2 / 255, 4 / 255)


def spelled(eps: float) -> str:
    """As papers write it, and as it can be typed: 4/255, or 0.3."""
    short = f"{eps:.4g}"
    if float(short) == eps:
        return short
    return f"{round(eps * 255)}/255" if round(eps * 255) / 255 == eps else repr(eps)


@dataclass(frozen=True)
class EvaluationSettings:
    eps: tuple[float, ...]
    """In rising order, on the 0–1 scale."""
    norm: str
    seed: int

    @classmethod
    def checked(cls, eps: Any, norm: Any, seed: Any) -> "EvaluationSettings":
        name = NORM.checked(str(norm))
        if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"The seed is a whole number from 0 up, not {seed!r}.")
        if eps is None:
            eps = DEFAULT_EPS if name == "linf" else ()
        given = eps.tolist() if hasattr(eps, "tolist") else eps
        if isinstance(given, str) or not isinstance(given, Iterable):
            given = [given]
        if not (budgets := sorted({checked_eps(value, name) for value in given})):
            raise InputError("Give at least one eps, such as 4/255 for linf or 0.5 for l2.")
        return cls(tuple(budgets), name, int(seed))


def check_report_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f'Cannot save the report as "{path.name}": use .html.')
