"""Targets that are chosen by what the model makes of the photo."""

import random
from collections.abc import Callable

SHORTCUTS: dict[str, Callable[[list[int]], int]] = {
    "Easy": lambda ranked: ranked[1],
    "Random": lambda ranked: random.choice(ranked[1:]),
    "Hardest": lambda ranked: ranked[-1],
}
