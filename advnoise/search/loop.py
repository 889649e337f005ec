"""The one loop: it limits the iterations, verifies, keeps the best and says how it ended."""

import math
import time
from collections.abc import Generator

import torch
from PIL import Image
from torch import Tensor

from advnoise.methods import METHODS
from advnoise.methods.eot import EOT
from advnoise.methods.goal import SLACK, Goal
from advnoise.methods.problem import Probe, Problem
from advnoise.models.classifier import Classifier
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation
from advnoise.options import Options
from advnoise.reports import sentences
from advnoise.reports.records import Record
from advnoise.search.result import Result, Step
from advnoise.search.shortlist import Candidate, shortlisted
from advnoise.search.verification import Verdict, Verifier

VERIFY_EVERY = 18
"""Iterations between verifications once one has passed. Each costs more than a gradient."""


# As decorators these hold on whichever thread resumes the generator, and only while it runs.
@torch.inference_mode(False)
@torch.enable_grad()
def search(
    photo: Image.Image,
    classifier: Classifier,
    target: int | None,
    options: Options,
    start: Perturbation | None = None,
) -> Generator[Step, None, None]:
    """One run. `start` is earlier noise for the same photo and model, to begin from."""
    yield from _Search(photo, classifier, target, options, start).steps()


class _Search:
    def __init__(
        self,
        photo: Image.Image,
        classifier: Classifier,
        target: int | None,
        options: Options,
        start: Perturbation | None,
    ) -> None:
        self.photo, self.classifier, self.target, self.options = photo, classifier, target, options
        classifier.fast  # noqa: B018 - built on first use, which is no part of a run's time
        self.began = time.perf_counter()
        model_input = classifier.preprocess(photo)
        self.clean_logits = logits = classifier.logits(model_input)
        index = int(logits.argmax()) if target is None else target
        self.goal = Goal(index, target is not None, options.threshold)
        self.verify = Verifier(photo, classifier, self.goal, options)
        self.best: Verdict | None = None
        if options.format == "jpeg" or self.goal.margin(logits) >= SLACK:
            untouched = self.verify(None)
            model_input, self.best = untouched.model_input, untouched if untouched.success else None

        self.grid = grid = Grid(photo, classifier.preprocess, model_input)
        eot = EOT(grid, classifier.preprocess, options.seed) if options.survive else None
        warm = None if start is None else grid.noise(start)
        self.problem = Problem(classifier, grid, self.goal, eot, warm)
        self.kept = Candidate(self.problem.zeros(), -math.inf, math.inf)
        """The best verified candidate or, while there is none, the closest."""
        self.waiting: list[Candidate] = []
        self.history: list[Record] = []

    def steps(self) -> Generator[Step, None, None]:
        if self.best is None:
            yield from self._iterate()
        while self.waiting:
            self._verify_next()
        perturbation = self.grid.perturbation(self.kept.noise)
        result = self._result(self.best or self.verify(perturbation))
        yield Step(**vars(result.history[-1]), result=result, noise=perturbation, last=True)

    def _iterate(self) -> Generator[Step, None, None]:
        """Every step but the last."""
        probes = METHODS[self.options.method].propose(self.problem, **self.options.settings)
        result, due = None, 0
        for iteration, probe in enumerate(probes, 1):
            l2, best = self.grid.l2(probe.noise), self.best
            cost = -self.goal.log_odds(probe.logits).item() if self.options.keep_going else l2
            candidate = Candidate(probe.noise, probe.margin, cost)
            if best is None and candidate.margin > self.kept.margin:
                self.kept = candidate
            if candidate.margin >= SLACK and (best is None or cost < self.kept.cost):
                self.waiting = shortlisted([*self.waiting, candidate])
                if iteration >= due:
                    self._verify_next(probe)
            self.history.append(self._record(iteration, probe.logits, l2))
            if self._is_over(iteration):
                return
            if self.best and self.best is not best:
                result, due = self._result(self.best), iteration + VERIFY_EVERY
            noise = self.grid.perturbation(probe.noise)
            yield Step(**vars(self.history[-1]), result=result, noise=noise)

    def _is_over(self, iteration: int) -> bool:
        if self.best and not (METHODS[self.options.method].shrinks or self.options.keep_going):
            return True
        limit = self.options.iterations * (1 if self.best else self.options.overtime)
        return iteration >= limit or self.problem.flat or self.problem.converged

    def _verify_next(self, current: Probe | None = None) -> None:
        """Verify the most promising candidate and, if the run goes on, learn from it."""
        candidate = self.waiting.pop(0)
        verdict = self.verify(self.grid.perturbation(candidate.noise))
        if verdict.success:
            self.best, self.kept, self.waiting = verdict, candidate, []
            self.problem.solved = True
        if current:
            self.problem.calibrate(candidate.noise, verdict.model_input, verdict.logits)
            if current.noise is candidate.noise:
                current.logits = verdict.logits

    def _record(self, iteration: int, logits: Tensor, l2: float) -> Record:
        seconds = time.perf_counter() - self.began
        return Record(iteration, self.goal.probability(logits), l2, seconds)

    def _result(self, verdict: Verdict) -> Result:
        """The run so far, with the verdict's own figures as its last point."""
        point = self._record(len(self.history), verdict.logits, verdict.l2)
        before, after = self.classifier.top(self.clean_logits), self.classifier.top(verdict.logits)
        target = None if self.target is None else self.classifier.labels[self.target]
        was, now = before[0].label, after[0].label
        if verdict.success:
            chance, untouched = after[0].probability, not self.history
            message = sentences.reached(self.options, was, now, chance, verdict.l2, untouched)
        else:
            subject = f'anything but "{was}"' if target is None else f'"{target}"'
            causes = verdict.undone_by, self.problem.flat
            message = sentences.missed(self.options, subject, point.probability, now, *causes)
        return Result(
            success=verdict.success,
            message=message,
            probability=point.probability,
            start_probability=self.goal.probability(self.clean_logits),
            l2=verdict.l2,
            l2_raw=verdict.l2_raw,
            largest_change=verdict.largest_change,
            size=self.photo.size,
            target=target,
            target_index=self.target,
            model=self.classifier.name,
            seconds=point.seconds,
            options=self.options,
            before=before,
            after=after,
            history=(*self.history[:-1], point),
            seen_box=self.classifier.preprocess.box(self.photo.size),
            original=self.photo,
            _picture=verdict.picture,
            _jpeg=verdict.jpeg,
        )
