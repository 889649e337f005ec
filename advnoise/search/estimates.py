"""How a method's tries are read, for one model: estimated with gradients, or really asked."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from advnoise.hardware.cores import in_parallel
from advnoise.methods.goal import Goal
from advnoise.methods.problem import Reading
from advnoise.models.accelerate.smoothing import softened
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation
from advnoise.noise.resizer import Resizer
from advnoise.search.eot import EOT
from advnoise.views import Sight, View

GAP_GROWTH, GAP_JITTER = 1.15, 0.04
"""The gap between pipelines widens as the noise is fitted to one, and varies from step to step."""
DRAWS_A_STEP = 4
"""Passes of a random model for each gradient."""


class Reader(ABC):
    def __init__(self, grid: Grid, goal: Goal, file: View) -> None:
        self.grid, self.goal, self.view, self.classifier = grid, goal, file, file.classifier

    @abstractmethod
    def __call__(self, noises: Sequence[Tensor], softness: float) -> list[list[Reading]]:
        """For each noise, the reading of the saved file and then those of any drawn views."""

    def calibrate(self, noise: Tensor, sights: Sequence[Sight]) -> None:
        """Learn from this model's sights in a verification, the saved file's first.

        Other pipelines and other draws are not read at every step. What the worst of them
        lacked is asked of the one that is read.
        """
        goal, saved = self.goal, sights[0]
        alike = [sight for sight in sights if sight.view.alike(saved.view)]
        leads = [torch.stack([goal.lead(row) for row in sight.draws]) for sight in alike]
        odds = torch.stack([goal.log_odds(row) for row in saved.draws])
        same_input = all(torch.equal(sight.draws, saved.draws) for sight in alike)
        if len(every := torch.cat(leads)) > 1:
            gap = (leads[0].mean() - every.min()).item()
            self.goal = replace(
                goal,
                confidence=GAP_GROWTH * gap + GAP_JITTER * (not same_input),
                spare_odds=(odds.mean() - odds.min()).item(),
            )


class Oracle(Reader):
    """Shows real pictures to the untouched model, in a batch."""

    def __call__(self, noises: Sequence[Tensor], softness: float) -> list[list[Reading]]:
        levels, pixels = map(self.grid.perturbation, noises), math.prod(self.grid.photo.size)
        batch = torch.stack(in_parallel(self._model_input, levels, pixels))
        return [[Reading(self.goal, row, row)] for row in self.classifier.exact(batch)]

    def _model_input(self, noise: Perturbation) -> Tensor:
        return self.view.model_input(noise.add_to(self.grid.photo))


class Surrogate(Reader):
    """Shows the grid's estimate of a view to the fast model, and corrects for how they differ."""

    def __init__(
        self, grid: Grid, goal: Goal, file: View, clean_input: Tensor, eot: EOT | None
    ) -> None:
        super().__init__(grid, goal, file)
        self._eot, self._fast = eot, self.classifier.fast(clean_input.shape)
        self._resizer = Resizer(grid, self.classifier.preprocess, clean_input)
        self._correction: Tensor | float = 0.0
        """The true logits minus the fast ones, when they were last compared."""

    def __call__(self, noises: Sequence[Tensor], softness: float) -> list[list[Reading]]:
        with softened(softness, graded=True):
            return [self._readings(noise) for noise in noises]

    def calibrate(self, noise: Tensor, sights: Sequence[Sight]) -> None:
        super().calibrate(noise, sights)
        saved = sights[0]
        self._resizer.rebase(noise, saved.model_input)
        if not self.classifier.random:
            with torch.no_grad():
                self._correction = saved.logits - self._fast_logits(saved.model_input)

    def _readings(self, noise: Tensor) -> list[Reading]:
        resizer = self._resizer
        saved = _attached(resizer.model_input(noise.detach()), resizer.effect(noise))
        draws = DRAWS_A_STEP if self.classifier.random else 1
        readings = [self._read(saved, self.goal, self._correction) for _ in range(draws)]
        drawn = [
            self._read(_attached(model_input, effect), self._on_top(headroom))
            for model_input, effect, headroom in (self._eot(noise, resizer) if self._eot else ())
        ]
        if drawn and min(r.margin for r in drawn) < min(r.margin for r in readings):
            # What helps an edited copy helps the file too, which saves a backward pass.
            readings = [replace(reading, output=reading.logits) for reading in readings]
        return readings + drawn

    def _on_top(self, headroom: float) -> Goal:
        return Goal(self.goal.classes, self.goal.targeted, confidence=headroom)

    def _read(self, model_input: Tensor, goal: Goal, correction: Tensor | float = 0.0) -> Reading:
        output = self._fast_logits(model_input)
        return Reading(goal, output, output.detach() + correction)

    def _fast_logits(self, model_input: Tensor) -> Tensor:
        batch = model_input[None].to(self.classifier.device, copy=True)
        return self._fast(batch)[0].cpu().double()


def _attached(model_input: Tensor, effect: Tensor) -> Tensor:
    """The same input, with the gradient of `effect`, in which nothing is rounded or encoded."""
    return model_input + (effect - effect.detach())
