"""The one loop: it limits the iterations, verifies, keeps the best and says how it ended."""

import itertools
import math
import time
from collections.abc import Generator
from dataclasses import replace

import torch
from PIL import Image
from torch import Tensor

from advnoise.methods import METHODS
from advnoise.methods.base import Outcome
from advnoise.methods.goal import SLACK, Goal
from advnoise.methods.problem import Probe, Problem
from advnoise.models.classifier import Classifier
from advnoise.models.labels import Aim
from advnoise.models.views import View, look
from advnoise.noise.grid import Grid
from advnoise.noise.perturbation import Perturbation
from advnoise.options import Options
from advnoise.reports import sentences
from advnoise.reports.records import Ending, Record
from advnoise.search.eot import EOT
from advnoise.search.result import Result, Step
from advnoise.search.shortlist import Candidate, shortlisted
from advnoise.search.surrogate import Surrogate
from advnoise.search.verification import Verdict, verify
from advnoise.search.views import requirements

VERIFY_EVERY = 18
"""Iterations between verifications once one has passed. Each costs more than a gradient."""


# As decorators these hold on whichever thread resumes the generator, and only while it runs.
@torch.inference_mode(False)
@torch.enable_grad()
def search(
    photo: Image.Image,
    classifier: Classifier,
    aim: Aim,
    options: Options,
    start: Perturbation | None = None,
) -> Generator[Step, None, None]:
    """One run. `start` is earlier noise for the same photo and model, to begin from."""
    classifier.fast  # noqa: B018 - built on first use, which is no part of a run's time
    run = _Search(photo, classifier, aim, options)
    for step in run.steps(start):
        paused = time.perf_counter()
        yield step
        run.began += time.perf_counter() - paused


class _Search:
    def __init__(
        self, photo: Image.Image, classifier: Classifier, aim: Aim, options: Options
    ) -> None:
        self.began = time.perf_counter()
        """Moved on by every pause between steps."""
        self.photo, self.classifier, self.aim, self.options = photo, classifier, aim, options
        self.method = METHODS[options.method]
        (clean,) = look([View("Photo", classifier)], photo)
        self.clean_logits = clean.logits
        classes = aim.target or aim.true_label or classifier.labels.one(int(clean.logits.argmax()))
        self.goal = Goal(classes.indices, aim.target is not None, options.threshold)
        self.required = requirements(classifier, self.goal, options)
        self.grid = Grid.seen_by(photo, [classifier.preprocess])
        self.kept = Candidate(self.grid.zeros(), -math.inf, math.inf)
        """The best verified candidate or, while there is none, the closest."""
        self.best: Verdict | None = None
        self.first_success: float | None = None
        self.waiting: list[Candidate] = []
        self.history: list[Record] = []

        if self.required[0].view.edits or self.goal.margin(clean.logits) >= SLACK:
            clean = self._verify(self.kept).sights[0]
        eot = EOT(self.grid, options.seed) if options.survive else None
        self.surrogate = Surrogate(self.grid, self.goal, clean, eot)

    def steps(self, start: Perturbation | None) -> Generator[Step, None, None]:
        outcome = Outcome.UNNEEDED if self.best else (yield from self._iterate(start))
        while self.waiting:
            self._verify(self.waiting.pop(0))
        result = self._result(self.best or self._verify(self.kept), outcome)
        noise = self.grid.perturbation(self.kept.noise)
        yield Step(**vars(result.history[-1]), result=result, noise=noise, last=True)

    def _iterate(self, start: Perturbation | None) -> Generator[Step, None, Outcome]:
        """Every step but the last."""
        std = torch.tensor(self.classifier.preprocess.std).view(3, 1, 1)
        warm = None if start is None else self.grid.noise(start)
        problem = Problem(self.grid, self.goal, self.surrogate, std, warm)
        proposals = self.method.propose(problem, **self.options.settings)
        probe, result, due = None, None, 0
        for iteration in itertools.count(1):
            try:
                probe = proposals.send(probe)  # type: ignore[arg-type]  # None starts it
            except StopIteration as end:
                self.history.append(self._record(iteration, self.clean_logits, 0))
                return end.value
            best = self.best
            probe = self._consider(probe, may_verify=iteration >= due)
            self.history.append(self._record(iteration, probe.logits, self.grid.l2(probe.noise)))
            if self.best and not (self.method.shrinks or self.options.keep_going):
                return Outcome.REACHED
            if iteration >= self.options.iterations * (1 if self.best else self.options.overtime):
                break
            if self.best and self.best is not best:
                result, due = self._result(self.best, Outcome.REACHED), iteration + VERIFY_EVERY
            noise = self.grid.perturbation(probe.noise)
            yield Step(**vars(self.history[-1]), result=result, noise=noise)
        return Outcome.SPENT

    def _consider(self, probe: Probe, may_verify: bool) -> Probe:
        """Note a probe that could be the result. Returns it with whatever was learnt about it."""
        doubt = -self.goal.log_odds(probe.logits).item()
        cost = doubt if self.options.keep_going else self.grid.l2(probe.noise)
        candidate = Candidate(probe.noise, probe.margin, cost)
        if self.best is None and candidate.margin > self.kept.margin:
            self.kept = candidate
        if candidate.margin < SLACK or (self.best and cost >= self.kept.cost):
            return probe
        self.waiting = shortlisted([*self.waiting, candidate])
        if not may_verify:
            return probe
        tried = self.waiting.pop(0)
        sights = self._verify(tried).sights
        self.surrogate.calibrate(tried.noise, sights)
        return self.surrogate.corrected(probe, sights[0].logits) if tried is candidate else probe

    def _verify(self, candidate: Candidate) -> Verdict:
        verdict = verify(self.photo, self.grid.perturbation(candidate.noise), self.required)
        if verdict.success:
            self.best, self.kept, self.waiting = verdict, candidate, []
            self.first_success = self.first_success or time.perf_counter() - self.began
        return verdict

    def _record(self, iteration: int, logits: Tensor, l2: float) -> Record:
        seconds = time.perf_counter() - self.began
        return Record(iteration, self.goal.probability(logits), l2, seconds)

    def _result(self, verdict: Verdict, outcome: Outcome) -> Result:
        """The run so far, with the verdict's own figures as its last point."""
        saved = verdict.sights[0]
        point = self._record(len(self.history), saved.logits, verdict.l2)
        ending = Ending(
            outcome,
            lost=verdict.lost.name if verdict.lost else None,
            met_before=bool(self.goal.margin(self.clean_logits) >= SLACK),
            random=self.classifier.random,
        )
        result = Result(
            message="",
            ending=ending,
            probability=point.probability,
            start_probability=self.goal.probability(self.clean_logits),
            l2=verdict.l2,
            l2_raw=verdict.l2_raw,
            largest_change=verdict.largest_change,
            size=self.photo.size,
            model=self.classifier.name,
            seconds=point.seconds,
            seconds_to_success=self.first_success,
            aim=self.aim,
            options=self.options,
            before=self.classifier.top(self.clean_logits),
            after=self.classifier.top(saved.logits),
            history=(*self.history[:-1], point),
            seen_box=self.classifier.preprocess.box(self.photo.size),
            _photo=self.photo,
            _unencoded=verdict.unencoded,
            _picture=saved.picture,
        )
        return replace(result, message=sentences.message(result))
