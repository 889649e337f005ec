"""Values that change over a run, as functions of its progress from 0 to 1."""

import math
from collections.abc import Callable

type Schedule = Callable[[float], float]


def linear(first: float, last: float) -> Schedule:
    return lambda progress: first + (last - first) * progress


def cosine(first: float, last: float) -> Schedule:
    return lambda progress: last + (first - last) * (1 + math.cos(math.pi * progress)) / 2


def geometric(first: float, last: float) -> Schedule:
    return lambda progress: first ** (1 - progress) * last**progress


def at(value: float | Schedule, progress: float) -> float:
    return value(progress) if callable(value) else value
