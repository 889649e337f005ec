"""What a method sees in place of the verdict: the fast model, on the grid's estimate of a view.

Each verification shows how the two differ, and the surrogate makes up for that from then on.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from advnoise.methods.goal import Goal
from advnoise.methods.problem import Probe, Reading
from advnoise.models.accelerate.smoothing import softened
from advnoise.models.views import Sight
from advnoise.noise.grid import Grid
from advnoise.noise.resizer import Resizer
from advnoise.search.eot import EOT, HEADROOM

DRAWS_A_STEP = 4
"""Passes of a random model for each gradient."""


class Surrogate:
    def __init__(self, grid: Grid, goal: Goal, clean: Sight, eot: EOT | None) -> None:
        self._classifier, self._goal, self._eot = clean.view.classifier, goal, eot
        self._resizer = Resizer(grid, self._classifier.preprocess, clean.model_input)
        self._correction: Tensor | float = 0.0
        """The true logits minus the fast ones, when they were last compared."""

    def __call__(self, noise: Tensor, softness: float) -> list[Reading]:
        resizer, preprocess = self._resizer, self._classifier.preprocess
        saved = resizer.attach(resizer.model_input(noise.detach()), noise)
        draws = DRAWS_A_STEP if self._classifier.random else 1
        with softened(softness):
            readings = [self._read(saved, self._goal, self._correction) for _ in range(draws)]
            edited = Goal(self._goal.classes, self._goal.targeted, confidence=HEADROOM)
            for drawn in self._eot(noise) if self._eot else ():
                model_input = resizer.attach(preprocess(drawn.picture), drawn.noise)
                readings.append(self._read(model_input, edited))
        return readings

    def calibrate(self, noise: Tensor, sights: Sequence[Sight]) -> None:
        """Learn from a verification of this noise."""
        saved = sights[0]
        self._resizer.rebase(noise, saved.model_input)
        if not self._classifier.random:
            with torch.no_grad():
                self._correction = saved.logits - self._fast_logits(saved.model_input.clone())
        # Other pipelines and other draws are not read at every step. What the worst of them
        # lacked is asked of the one that is read.
        if len(sights) > 1 or self._classifier.random:
            goal = self._goal
            alike = [sight for sight in sights if sight.view.edits == saved.view.edits]
            leads = [torch.stack([goal.lead(row) for row in sight.draws]) for sight in alike]
            odds = torch.stack([goal.log_odds(row) for row in saved.draws])
            self._goal = replace(
                goal,
                confidence=(leads[0].mean() - torch.cat(leads).min()).item(),
                spare_odds=(odds.mean() - odds.min()).item(),
            )

    def corrected(self, probe: Probe, true_logits: Tensor) -> Probe:
        """A probe whose picture has just been verified."""
        saved = Reading(self._goal, probe.readings[0].output, true_logits)
        return Probe(probe.leaf, [saved, *probe.readings[1:]])

    def _read(self, model_input: Tensor, goal: Goal, correction: Tensor | float = 0.0) -> Reading:
        output = self._fast_logits(model_input.clone())
        return Reading(goal, output, output.detach() + correction)

    def _fast_logits(self, model_input: Tensor) -> Tensor:
        batch = model_input[None].to(self._classifier.device)
        return self._classifier.fast(batch)[0].cpu().double()
