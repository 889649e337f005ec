"""What a method declares about itself.

Method files import torch for annotations only, so that `advnoise --help` can read their settings
without waiting for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from advnoise.methods.settings import Setting

if TYPE_CHECKING:
    from torch import Tensor

    from advnoise.methods.problem import Probe


@dataclass(frozen=True)
class Method:
    name: str
    propose: Callable[..., Iterator[Probe]]
    """Takes the problem and every setting, and yields a probe of each next noise."""
    settings: tuple[Setting, ...]
    summary: str
    formula: str
    advice: str
    """What to change when the goal is not reached."""
    shrinks: bool = False
    """Whether it goes on after the first verified picture, to find a smaller one."""
    overtime: int = 1
    """Given no iterations, a run with no verified picture yet may take this many times as many."""
    surviving: Mapping[str, float] | None = None
    """The defaults that differ when surviving edits, or None if it cannot."""

    @property
    def can_survive(self) -> bool:
        return self.surviving is not None

    @property
    def can_keep_going(self) -> bool:
        return not self.shrinks and "iterations" in self.settings_for(survive=False)

    def settings_for(self, survive: bool) -> dict[str, Setting]:
        changed = (self.surviving or {}) if survive else {}
        return {s.name: replace(s, default=changed.get(s.name, s.default)) for s in self.settings}


def unit(vector: Tensor) -> Tensor:
    """The vector at length 1, however tiny it was; zero stays zero."""
    flat = vector.flatten()
    if 1e-20 < (square := flat.dot(flat).item()) < 1e20:
        return vector * square**-0.5
    peak = vector.abs().max()  # the squares left float32's range
    return unit(vector / peak) if peak > 0 else vector
