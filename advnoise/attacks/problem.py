"""What a method works with: it tries noise, and reads the margin and gradients there."""

import functools
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from advnoise.attacks.eot import Output, expectation
from advnoise.attacks.objectives import SLACK, Goal, Objective
from advnoise.attacks.smoothing import Smoothing, smoothed
from advnoise.attacks.threat_models import ThreatModel

type Forward = Callable[[Tensor, Goal], Sequence[Output]]
"""From a batch of pictures and their goal to the outputs in each view. The caller decides what
it hides: a module, a photo's resize and edits, a sticker's scene, or a bypass."""

type Steps = Generator["Iterate", "Iterate", None]
"""A method yields each iterate, and is sent it back without the pictures that have finished.
It returns when its iterations are spent, or when no picture has a gradient."""

ALL = slice(None)


def draws_of(model: Callable[[Tensor], Tensor], count: int = 1) -> Forward:
    return lambda pictures, goal: [Output(goal, model(pictures)) for _ in range(count)]


@dataclass(frozen=True, eq=False)
class Problem:
    forward: Forward
    goal: Goal
    threat: ThreatModel
    generator: torch.Generator
    start: Tensor | None = None
    """Noise to begin from, for a method that can."""
    stochastic: bool = False
    """Whether the same noise gives other outputs each time."""
    focus: float = 0.0
    """How much more the view that is furthest from its goal counts in a gradient."""
    precondition: Callable[[Tensor], Tensor] = lambda step: step
    """Turns a step, and keeps its length."""
    scale: float = 1.0
    """The length of noise that is as strong as L2 1 on a photo of 256 pixels."""
    light: bool = False
    """Whether there is one exact output, so cheap that a wider batch costs little more."""

    def __getitem__(self, rows: Tensor) -> "Problem":
        return replace(self, goal=self.goal[rows], threat=self.threat[rows], start=None)

    def begin(self, smoothing: float = 0.0) -> "Iterate":
        noise = torch.zeros_like(self.threat.pictures) if self.start is None else self.start
        return self.at(noise, smoothing)

    def at(self, noise: Tensor, smoothing: Smoothing = 0.0) -> "Iterate":
        """Project the noise, and show the model its picture. `smoothing` is for its gradients."""
        noise = self.threat.project(noise)
        leaf = self.threat.picture(noise).requires_grad_()
        with smoothed(smoothing):
            return Iterate(self, noise, leaf, self.forward(leaf, self.goal))


@dataclass(eq=False)
class Iterate:
    """A batch's noise, and the model's outputs for its rounded pictures."""

    problem: Problem
    noise: Tensor
    """Before rounding."""
    leaf: Tensor
    """The pictures that autograd leads back to, with those that have finished since."""
    outputs: Sequence[Output]
    kept: Tensor | slice = ALL
    """The rows that go on. A method indexes any state of its own by this."""

    def __getitem__(self, rows: Tensor) -> "Iterate":
        outputs = [output[rows] for output in self.outputs]
        return Iterate(self.problem[rows], self.noise[rows], self.leaf, outputs, rows)

    @property
    def threat(self) -> ThreatModel:
        return self.problem.threat

    @property
    def pictures(self) -> Tensor:
        return self.leaf.detach() if self.kept is ALL else self.leaf.detach()[self.kept]

    @functools.cached_property
    def rounded(self) -> Tensor:
        """The noise that the pictures hold."""
        return self.pictures - self.threat.pictures

    @functools.cached_property
    def margin(self) -> Tensor:
        """Positive where the goal looks met in every view."""
        return functools.reduce(torch.minimum, (output.margin for output in self.outputs))

    @property
    def merit(self) -> Tensor:
        """For finding the least noise: a success beats every miss, and a smaller one a larger."""
        margin = self.margin
        return (1 + 1 / (1e-6 + self.threat.norm(self.rounded))).where(margin > SLACK, margin)

    def value(self, objective: Objective) -> Tensor:
        """In the view where it is least."""
        values = (objective(output.goal, output.logits.detach()) for output in self.outputs)
        return functools.reduce(torch.minimum, values)

    def gradient(self, objective: Objective) -> Tensor:
        """By the noise. It is zero wherever the model gives none, or none that is finite."""
        total = expectation(self.outputs, objective, self.problem.focus).sum()
        if not total.requires_grad:
            return torch.zeros_like(self.noise)
        (whole,) = torch.autograd.grad(total, self.leaf, retain_graph=True, materialize_grads=True)
        return (whole if self.kept is ALL else whole[self.kept]).nan_to_num(0, 0, 0)
