"""What a method declares about itself.

Method files import torch lazily, so that `advnoise --help` can read their settings without it.
"""

__lazy_modules__ = ["advnoise.methods.goal", "advnoise.methods.problem", "torch"]

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

from torch import Tensor

from advnoise.errors import InputError
from advnoise.methods.goal import Goal
from advnoise.methods.problem import Probe
from advnoise.settings import Setting, iterations

SCREENSHOTS = "screenshots"
"""The highest level of `survive`."""
CROSSING = 2.5
"""Default steps add up to at least this many radii, so that any point of the ball is in reach
(Madry et al. 2018). A search that cannot get to the edge would overstate a model's robustness."""


class Outcome(Enum):
    """Why a search ended."""

    UNNEEDED = "The photo meets the goal without noise."
    REACHED = "A picture is verified, and no better one is wanted."
    SPENT = "The iterations are used up."
    STOPPED = "The caller asked it to stop."
    FLAT = "The gradient is zero, so there is no way to go."


type Proposals = Generator[Probe, Probe, Outcome]
"""A method yields a probe of each next noise, and is sent it back with whatever verification
found. It goes on for as long as it is asked to, or returns why it cannot."""


@dataclass(frozen=True)
class Method:
    name: str
    propose: Callable[..., Proposals]
    """Takes the problem and every setting."""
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
    screenshots: Mapping[str, float] = field(default_factory=dict)
    """Those that differ again for screenshots."""
    needs_gradients: bool = True

    @property
    def can_survive(self) -> bool:
        return self.surviving is not None

    @property
    def can_keep_going(self) -> bool:
        return not self.shrinks and "iterations" in self.settings_for(survive=False)

    @property
    def limit(self) -> str | None:
        """The setting that bounds the iterations. A method without one takes a single step."""
        return next((s.name for s in self.settings if s.name in ("iterations", "queries")), None)

    def settings_for(self, survive: bool | str) -> dict[str, Setting]:
        changed = dict(self.surviving or {}) if survive else {}
        changed |= self.screenshots if survive == SCREENSHOTS else {}
        return {s.name: replace(s, default=changed.get(s.name, s.default)) for s in self.settings}

    def checked(self, survive: bool | str, given: Mapping[str, object]) -> dict[str, float]:
        """The value of each setting. None means the default."""
        own = self.settings_for(survive)
        for name, value in given.items():
            if name == "iterations" and self.limit is None:  # a single step fits any budget
                iterations(1).checked(value)
            elif name not in own and value is not None:
                raise InputError(f'{self.name} has no setting "{name}". It has: {", ".join(own)}.')
        values = {name: setting.checked(given.get(name)) for name, setting in own.items()}
        if {"radius", "step_size"} <= set(own) and given.get("step_size") is None:
            step = own["step_size"]
            share = max(step.default / own["radius"].default, CROSSING / values["iterations"])
            values["step_size"] = float(f"{min(share * values['radius'], step.limits[1]):.3g}")
        return values


def margin(goal: Goal, logits: Tensor, temperature: float = 0) -> Tensor:
    return goal.margin(logits, temperature)


def log_odds(goal: Goal, logits: Tensor) -> Tensor:
    """Its gradient points where the cross-entropy's does, but never saturates."""
    return goal.log_odds(logits)


def log_probability(goal: Goal, logits: Tensor) -> Tensor:
    return goal.log_probability(logits)


def between(ends: tuple[float, float], left: float) -> float:
    """A value that goes from the first end to the second, as the share `left` of a run falls."""
    return ends[1] + (ends[0] - ends[1]) * left


def unit(vector: Tensor) -> Tensor:
    """The vector at length 1, however tiny it was; zero stays zero."""
    flat = vector.flatten()
    if 1e-20 < (square := flat.dot(flat).item()) < 1e20:
        return vector * square**-0.5
    peak = vector.abs().max()  # the squares left float32's range
    return unit(vector / peak) if peak > 0 else vector
