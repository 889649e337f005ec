"""What a run is up against: each model's goal, the views to win, and the grid for the noise."""

from collections.abc import Sequence

from PIL import Image
from torch import Tensor

from advnoise.errors import InputError
from advnoise.labels import Aim
from advnoise.methods import METHODS
from advnoise.methods.goal import SLACK, Goal
from advnoise.methods.problem import Problem, Reading
from advnoise.models.black_box import BlackBox
from advnoise.models.classifier import Classifier
from advnoise.models.matching import aims_by_model
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation
from advnoise.noise.texture import Hiding
from advnoise.options import SCREENSHOTS, Options
from advnoise.search import eot
from advnoise.search.estimates import Oracle, Reader, Surrogate
from advnoise.search.requirements import Requirement, requirements
from advnoise.search.verification import Verdict, verify
from advnoise.views import Sight, View, sights


def checked_aims(classifier: Classifier, aim: Aim, options: Options) -> dict[Classifier, Aim]:
    """Refuses what cannot be run, before any of the work."""
    opaque = any(isinstance(member, BlackBox) for member in classifier.members)
    if opaque and METHODS[options.method].needs_gradients:
        raise InputError(
            f'{options.method} needs gradients, which a BlackBox has not. Use the method "square".'
        )
    return aims_by_model(classifier, aim)


class Task:
    def __init__(self, photo: Image.Image, aims: dict[Classifier, Aim], options: Options) -> None:
        self.photo, self.options = photo, options
        self.classifier, self.aim = next(iter(aims.items()))
        self.clean = list(sights([View("Photo", model) for model in aims], photo))
        """Each model's sight of the photo."""
        for sight in self.clean:
            sight.view.classifier.check_answer(sight.logits)
        self.queries = sum(len(sight.draws) for sight in self.clean)
        """Pictures that have been shown to a model."""
        self.goals = {
            model: _goal(aim, sight, options.threshold)
            for (model, aim), sight in zip(aims.items(), self.clean, strict=True)
        }
        self.goal = self.goals[self.classifier]
        self.required = requirements(self.goals, options, photo.size)
        self.met_before = all(
            goal.margin(sight.logits) >= SLACK
            for goal, sight in zip(self.goals.values(), self.clean, strict=True)
        )
        self.grid = Grid.seen_by(
            photo,
            [model.preprocess for model in aims],
            whole=options.survive == SCREENSHOTS,
        )
        self._readers: list[Reader] = []

    def problem(self, untouched: Sequence[Sight], start: Perturbation | None) -> Problem:
        """`untouched` are the models' sights of the file without noise."""
        grid, options = self.grid, self.options
        self._readers = list(map(self._reader, self.goals.values(), untouched, self.required))
        colours = self.classifier.preprocess.colours()
        gains = colours.norm(dim=0) if len(grid.pixels) == 3 else colours.sum(1).norm()
        return Problem(
            grid,
            self.goal,
            self._read,
            spent=lambda: self.queries,
            std=1 / gains.view(-1, 1, 1).clamp(min=1e-6),
            hidden=Hiding(grid.pixels) if options.hide else lambda step: step,
            drawn=bool(options.survive) or any(model.random for model in self.goals),
            seed=options.seed,
            start=None if start is None else grid.noise(start),
        )

    def verify(self, noise: Tensor, fully: bool = True) -> Verdict:
        """Not `fully`, it looks only at the views that the search learns from."""
        required = [each for each in self.required if fully or each.calibrates]
        verdict = verify(self.photo, self.grid.perturbation(noise), required)
        self.queries += sum(len(sight.draws) for sight in verdict.sights if not sight.view.pipeline)
        return verdict

    def calibrate(self, noise: Tensor, verdict: Verdict) -> Reading:
        """Learn from a verdict. Returns its first sight, as the search would now read it."""
        for reader in self._readers:
            own = [sight for sight in verdict.sights if sight.view.classifier is reader.classifier]
            if not any(sight.draws.isnan().any() for sight in own):  # no answer teaches nothing
                reader.calibrate(noise, own)
        logits = verdict.sights[0].logits
        return Reading(self._readers[0].goal, logits, logits)

    def _reader(self, goal: Goal, untouched: Sight, file: Requirement) -> Reader:
        options = self.options
        if not METHODS[options.method].needs_gradients:
            return Oracle(self.grid, goal, file.view)
        families = eot.SCREENSHOTS if options.survive == SCREENSHOTS else eot.SHARING
        drawn = eot.EOT(self.grid, families, options.seed) if options.survive else None
        return Surrogate(self.grid, goal, file.view, untouched.model_input, drawn)

    def _read(self, noises: Sequence[Tensor], softness: float) -> list[list[Reading]]:
        by_model = [reader(noises, softness) for reader in self._readers]
        readings = [[r for each in parts for r in each] for parts in zip(*by_model, strict=True)]
        self.queries += sum(map(len, readings))
        return readings


def _goal(aim: Aim, clean: Sight, threshold: float) -> Goal:
    classes = aim.target or aim.true_label
    indices = classes.indices if classes else (int(clean.logits.argmax()),)
    return Goal(indices, aim.target is not None, threshold)
