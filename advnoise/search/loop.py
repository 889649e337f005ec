"""Running a method on one photo: the iterations, their record, and how the run ended."""

import time
from collections.abc import Callable, Generator

import torch
from PIL import Image
from torch import Tensor

from advnoise.attacks.problem import Steps
from advnoise.attacks.run import Run
from advnoise.hardware.cores import making_way
from advnoise.labels import Aim
from advnoise.methods import METHODS
from advnoise.models.classifier import Classifier
from advnoise.noise.perturbation import Perturbation
from advnoise.options import Options
from advnoise.reports.records import Outcome, Record
from advnoise.search.result import Result, Step
from advnoise.search.selection import Selection
from advnoise.search.summary import summarised
from advnoise.search.task import PhotoTask, checked_aims
from advnoise.search.trail import Trail
from advnoise.search.verification import Verdict

GRACE = 8
"""Iterations that a run which was given no limit may add, to verify its last noise."""

type Stop = Callable[[], bool] | None
"""Asked after each iteration. If it says so, the run verifies its best candidates and ends."""


def search(
    photo: Image.Image,
    classifier: Classifier,
    aim: Aim,
    options: Options,
    start: Perturbation | None = None,
    stop: Stop = None,
) -> Generator[Step, None, None]:
    """One run. `start` is earlier noise for the same photo and model, to begin from."""
    return _timed(photo, checked_aims(classifier, aim, options), options, start, stop)


# As decorators these hold on whichever thread resumes the generator, and only while it runs.
@torch.inference_mode(False)
@torch.enable_grad()
def _timed(
    photo: Image.Image,
    aims: dict[Classifier, Aim],
    options: Options,
    start: Perturbation | None,
    stop: Stop,
) -> Generator[Step, None, None]:
    """Neither building the fast copies nor a pause between steps is part of a run's time."""
    with making_way():
        for model in aims if METHODS[options.method].needs_gradients else ():
            sides = (axis.size for axis in model.preprocess.axes(photo.size))
            model.fast([len(model.preprocess.mix), *sides])
        run = _Search(time.perf_counter(), PhotoTask(photo, aims, options), start, stop)
        for step in run.steps():
            if step.last:
                break
            paused = time.perf_counter()
            yield step
            run.began += time.perf_counter() - paused
    yield step


class _Search:
    def __init__(
        self, began: float, task: PhotoTask, start: Perturbation | None, stop: Stop
    ) -> None:
        self.began, self.task, self.start, self.stop = began, task, start, stop
        self.options, self.method = task.options, METHODS[task.options.method]
        self.selection = Selection(task, task.grid.noise(start) if start else None)
        self.history: list[Record] = []
        self.trail = Trail()
        self.first_success: float | None = None

    def steps(self) -> Generator[Step, None, None]:
        task, outcome, untouched = self.task, Outcome.UNNEEDED, self.task.clean
        if task.met_before or task.required[0].view.edits:  # an encoding alone may meet the goal
            untouched = list(self.selection.verify_kept().views)
        if self.selection.best is None:
            outcome = yield from self._iterate(task.steps(untouched, self.start))
        result = self._result(self.selection.finish(), outcome)
        yield Step(**vars(result.history[-1]), result=result, noise=result.perturbation, last=True)

    def _iterate(self, steps: Steps) -> Generator[Step, None, Outcome]:
        """Every step but the last."""
        selection, grid = self.selection, self.task.grid
        run, result, reported = Run(steps, torch.arange(1)), None, None
        for proposed in run:
            run.correct(iterate := selection.offer(proposed))
            record = self._record(iterate.outputs[0].logits[0], grid.l2(iterate.rounded))
            if selection.best and not (self.method.shrinks or self.options.keep_going):
                return Outcome.REACHED
            if self._is_at_its_limit() and not self._extends_to_mend():
                if self.options.survive and self.method.shrinks:
                    selection.end_on(iterate)
                elif self.method.shrinks:
                    selection.nudge(iterate)
                return Outcome.SPENT
            if self.stop and self.stop():
                return Outcome.STOPPED
            if selection.best and selection.best is not reported:
                result = self._result(reported := selection.best, Outcome.REACHED)
            self.trail.add(noise := grid.perturbation(iterate.rounded[0]))
            yield Step(**vars(record), result=result, noise=noise)
        self._record(self.task.clean[0].logits, 0)  # the verdict's figures replace these
        return Outcome.FLAT if self.method.needs_gradients else Outcome.SPENT

    def _is_at_its_limit(self) -> bool:
        factor = 1 if self.selection.best else self.options.overtime
        return len(self.history) >= factor * self.options.iterations

    def _extends_to_mend(self) -> bool:
        """Rather than fall back on an early, much larger picture, mend the one that just missed."""
        options = self.options
        if (
            options.overtime == 1
            or options.survive
            or len(self.history) >= options.iterations + GRACE
        ):
            return False
        self.selection.verify_cheapest()
        return self.selection.verified_at < options.iterations

    def _seconds(self) -> float:
        return time.perf_counter() - self.began

    def _record(self, logits: Tensor, l2: float) -> Record:
        probability = self.task.goal.probability(logits)
        self.history.append(Record(len(self.history) + 1, probability, l2, self._seconds()))
        return self.history[-1]

    def _result(self, verdict: Verdict, outcome: Outcome) -> Result:
        seconds = self._seconds()
        if verdict.lost is None:
            self.first_success = self.first_success or seconds
        return summarised(
            self.task, verdict, outcome, self.history, self.trail, seconds, self.first_success
        )
