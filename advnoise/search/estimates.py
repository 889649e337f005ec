"""A model's outputs for noise on the grid: estimated with gradients, or really asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import torch
from torch import Tensor

from advnoise.attacks.bpda import SmoothKinks, straight_through
from advnoise.attacks.eot import Output
from advnoise.attacks.objectives import Goal
from advnoise.attacks.smoothing import current_smoothing, smoothed
from advnoise.hardware.cores import in_parallel
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation
from advnoise.noise.resizer import Resizer
from advnoise.search.random_edits import RandomEdits
from advnoise.views import View, ViewLogits

GAP_GROWTH, GAP_JITTER = 1.15, 0.04
"""The gap between pipelines widens as the noise is fitted to one, and varies from step to step."""
DRAWS_A_STEP = 4
"""Passes of a random model for each gradient."""


class Estimator(ABC):
    def __init__(self, grid: Grid, goal: Goal, file: View) -> None:
        self.grid, self.goal, self.view, self.classifier = grid, goal, file, file.classifier

    @abstractmethod
    def __call__(self, noises: Tensor) -> list[Output]:
        """The saved file's output, and then those of any random edits."""

    def calibrate(self, noise: Tensor, views: Sequence[ViewLogits]) -> None:
        """Learn from this model's views in a verification, the saved file's first.

        Other pipelines and other draws are not computed at every step. The margin that the worst
        of them lacked is added to the goal.
        """
        goal, saved = self.goal, views[0]
        alike = [seen.draws for seen in views if seen.view.alike(saved.view)]
        if len(every := goal.lead(torch.cat(alike))) > 1:
            gap, odds = goal.lead(saved.draws).mean() - every.min(), goal.log_odds(saved.draws)
            same_input = all(torch.equal(draws, saved.draws) for draws in alike)
            self.goal = replace(
                goal,
                confidence=GAP_GROWTH * gap.item() + GAP_JITTER * (not same_input),
                spare_odds=(odds.mean() - odds.min()).item(),
            )


class Oracle(Estimator):
    """Shows real pictures to the untouched model, in a batch."""

    def __call__(self, noises: Tensor) -> list[Output]:
        levels, pixels = map(self.grid.perturbation, noises), math.prod(self.grid.photo.size)
        batch = torch.stack(in_parallel(self._model_input, levels, pixels))
        return [Output(self.goal, self.classifier.exact(batch))]

    def _model_input(self, noise: Perturbation) -> Tensor:
        return self.view.model_input(noise.add_to(self.grid.photo))


class Surrogate(Estimator):
    """Shows the grid's estimate of a view to the fast model, and corrects for how they differ."""

    def __init__(
        self,
        grid: Grid,
        goal: Goal,
        file: View,
        clean_input: Tensor,
        edits: RandomEdits | None,
        light: bool,
    ) -> None:
        super().__init__(grid, goal, file)
        self._edits, self._fast = edits, self.classifier.fast(clean_input.shape)
        self._light = light
        self._resizer = Resizer(grid, self.classifier.preprocess, clean_input)
        self._correction: Tensor | float = 0.0
        """The true logits minus the fast ones, when they were last compared."""

    def __call__(self, noises: Tensor) -> list[Output]:
        resizer = self._resizer
        # The gradient is that of `effect`, in which nothing is rounded or encoded.
        files = torch.stack(
            [
                straight_through(resizer.model_input(noise.detach()), resizer.effect(noise))
                for noise in noises
            ]
        )
        saved = [
            Output(self.goal, self._fast_logits(files) + self._correction)
            for _ in range(DRAWS_A_STEP if self.classifier.random else 1)
        ]
        edited = [
            Output(self._on_top(headroom), self._fast_logits(straight_through(real, effect)[None]))
            for real, effect, headroom in (self._edits(noises[0], resizer) if self._edits else ())
        ]
        if edited and min(o.margin.item() for o in edited) < min(o.margin.item() for o in saved):
            # What helps an edited copy helps the file too, which saves a backward pass.
            saved = [replace(output, logits=output.logits.detach()) for output in saved]
        return saved + edited

    def calibrate(self, noise: Tensor, views: Sequence[ViewLogits]) -> None:
        super().calibrate(noise, views)
        saved = views[0]
        self._resizer.rebase(noise, saved.model_input)
        if not self.classifier.random:
            with torch.no_grad():
                self._correction = saved.logits - self._fast_logits(saved.model_input[None])

    def _on_top(self, headroom: float) -> Goal:
        return replace(self.goal, threshold=0, confidence=headroom)

    def _fast_logits(self, batch: Tensor) -> Tensor:
        batch, light = batch.to(self.classifier.device, copy=True), self._light
        # A light model is shallow, and can afford to have its max pools smoothed too.
        with (
            smoothed(current_smoothing(), graded=not light),
            SmoothKinks() if light else nullcontext(),
        ):
            logits = self._fast(batch)
        return logits.cpu().double()
