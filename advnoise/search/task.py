"""What a run is up against: each model's goal, the views to win, and the grid for the noise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from advnoise.attacks import GRADIENT_ATTACKS
from advnoise.attacks.eot import Output
from advnoise.attacks.objectives import SLACK, Goal
from advnoise.attacks.problem import Problem, Steps
from advnoise.attacks.square import square
from advnoise.attacks.threat_models import L2, Linf
from advnoise.errors import InputError
from advnoise.hardware.cost import is_light
from advnoise.labels import Aim
from advnoise.methods import METHODS
from advnoise.models.black_box import BlackBox
from advnoise.models.classifier import Classifier
from advnoise.models.matching import aims_by_model
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation
from advnoise.noise.texture import TextureMask
from advnoise.options import SCREENSHOTS, Options
from advnoise.search import random_edits
from advnoise.search.estimates import Estimator, Oracle, Surrogate
from advnoise.search.requirements import Requirement, requirements
from advnoise.search.verification import Verdict, verify
from advnoise.views import View, ViewLogits, logits_in

FOCUS = 0.5
"""A view whose margin is lower by 2 has e times the share in a gradient."""
LARGEST_BATCH, QUERIES_FOR_EACH = 8, 8
"""Square's batch grows by one for so many queries spent, so that an easy photo is not overpaid."""
VERIFICATIONS = 2
"""Queries that are kept back from its budget."""


def checked_aims(classifier: Classifier, aim: Aim, options: Options) -> dict[Classifier, Aim]:
    """Refuses what cannot be run, before any of the work."""
    opaque = any(isinstance(member, BlackBox) for member in classifier.members)
    if opaque and METHODS[options.method].needs_gradients:
        raise InputError(
            f'{options.method} needs gradients, which a BlackBox has not. Use the method "square".'
        )
    return aims_by_model(classifier, aim)


class PhotoTask:
    def __init__(self, photo: Image.Image, aims: dict[Classifier, Aim], options: Options) -> None:
        self.classifier, self.aim = next(iter(aims.items()))
        self.clean = list(logits_in([View("Photo", model) for model in aims], photo))
        """Each model's logits for the photo."""
        for seen in self.clean:
            seen.view.classifier.check_answer(seen.logits)
        self._stochastic = bool(options.survive) or any(model.random for model in aims)
        self._light = (
            METHODS[options.method].needs_gradients
            and len(aims) == 1
            and not self._stochastic
            and is_light(self.classifier.module, self.clean[0].model_input.shape)
            and self.classifier.batch_layout is not None
        )
        self.photo, self.options = photo, options.for_a_light_model() if self._light else options
        self.queries = sum(len(seen.draws) for seen in self.clean)
        """Pictures that have been shown to a model."""
        self.goals = {
            model: _goal(aim, seen, options.threshold)
            for (model, aim), seen in zip(aims.items(), self.clean, strict=True)
        }
        self.goal = self.goals[self.classifier]
        self.required = requirements(self.goals, options, photo.size)
        self.met_before = all(
            goal.margin(seen.logits) >= SLACK
            for goal, seen in zip(self.goals.values(), self.clean, strict=True)
        )
        self.grid = Grid.seen_by(
            photo,
            [model.preprocess for model in aims],
            whole=options.survive == SCREENSHOTS,
        )
        self._estimators: list[Estimator] = []

    def steps(self, untouched: Sequence[ViewLogits], start: Perturbation | None) -> Steps:
        """The method, on a batch of one. `untouched` are the models' logits for the clean file."""
        grid, options, method = self.grid, self.options, METHODS[self.options.method]
        self._estimators = list(map(self._estimator, self.goals.values(), untouched, self.required))
        settings: dict[str, Any] = dict(options.settings)
        unit, radius = self._unit(method.unit), settings.pop("radius", None)
        problem = Problem(
            self._forward,
            self.goal,
            grid.threat(
                Linf if options.norm == "linf" else L2, radius * unit if radius else math.inf
            ),
            torch.Generator().manual_seed(options.seed),
            start=grid.noise(start)[None] if start else None,
            stochastic=self._stochastic,
            focus=FOCUS,
            scale=grid.scale,
            light=self._light,
        )
        if options.hide:
            problem = replace(problem, precondition=TextureMask(grid.pixels))
        if not method.needs_gradients:
            return square(problem, self._batches(settings["queries"]), gratings=True)
        settings["step_size"] = settings["step_size"] * unit
        return GRADIENT_ATTACKS[method.name](problem, **settings)

    def verify(self, noise: Tensor, fully: bool = True) -> Verdict:
        """Not `fully`, it looks only at the views that the search learns from."""
        required = [each for each in self.required if fully or each.calibrates]
        verdict = verify(self.photo, self.grid.perturbation(noise), required)
        self.queries += sum(len(seen.draws) for seen in verdict.views if not seen.view.pipeline)
        return verdict

    def calibrate(self, noise: Tensor, verdict: Verdict) -> Output:
        """Learn from a verdict. Returns the saved file's true output, with its new goal."""
        for estimator in self._estimators:
            own = [seen for seen in verdict.views if seen.view.classifier is estimator.classifier]
            if not any(seen.draws.isnan().any() for seen in own):  # a NaN teaches nothing
                estimator.calibrate(noise, own)
        return Output(self._estimators[0].goal, verdict.views[0].logits[None])

    def _unit(self, name: str | None) -> Any:
        """A method's unit, as noise on the grid."""
        if name != "normalised":
            return {"levels": 1 / 255, "l2": self.grid.scale, None: 1}[name]
        # In the model's normalised units, a pixel's gradient and its step both scale by std.
        colours = self.classifier.preprocess.colours()
        gains = colours.norm(dim=0) if len(self.grid.pixels) == 3 else colours.sum(1).norm()
        return (self.grid.scale / gains.view(-1, 1, 1).clamp(min=1e-6)) ** 2

    def _batches(self, budget: int) -> Iterator[int]:
        while (left := budget - VERIFICATIONS - self.queries) > 0:
            yield min(1 + self.queries // QUERIES_FOR_EACH, LARGEST_BATCH, left)

    def _estimator(self, goal: Goal, untouched: ViewLogits, file: Requirement) -> Estimator:
        grid, survive = self.grid, self.options.survive
        if not METHODS[self.options.method].needs_gradients:
            return Oracle(grid, goal, file.view)
        families = random_edits.SCREENSHOTS if survive == SCREENSHOTS else random_edits.SHARING
        edits = random_edits.RandomEdits(grid, families, self.options.seed) if survive else None
        return Surrogate(grid, goal, file.view, untouched.model_input, edits, self._light)

    def _forward(self, pictures: Tensor, goal: Goal) -> list[Output]:
        noises = pictures - self.grid.darkest
        outputs = [output for estimator in self._estimators for output in estimator(noises)]
        if self._light:  # each row may have a rival of its own
            (saved,) = outputs
            own = replace(saved.goal, wanted=goal.wanted, unwanted=goal.unwanted)
            outputs = [Output(own, saved.logits)]
        self.queries += len(pictures) * len(outputs)
        return outputs


def _goal(aim: Aim, clean: ViewLogits, threshold: float) -> Goal:
    classes = aim.target or aim.true_label
    indices = classes.indices if classes else (int(clean.logits.argmax()),)
    return Goal.of(indices, len(clean.logits), aim.target is not None, threshold)
