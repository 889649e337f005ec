"""The one loop: it limits the iterations, verifies, keeps the best and says how it ended."""

import math
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from operator import attrgetter

import torch
from PIL import Image
from torch import Tensor

from advnoise.hardware.cores import making_way
from advnoise.labels import Aim
from advnoise.methods import METHODS
from advnoise.methods.base import Outcome
from advnoise.methods.goal import SLACK
from advnoise.methods.problem import Probe, Problem
from advnoise.models.classifier import Classifier
from advnoise.noise.perturbation import Perturbation
from advnoise.options import Options
from advnoise.reports.records import Record
from advnoise.search.result import Result, Step
from advnoise.search.shortlist import Candidate, shortlisted, worth_trying
from advnoise.search.summary import summarised
from advnoise.search.task import Task, checked_aims
from advnoise.search.trail import Trail
from advnoise.search.verification import Verdict

CALIBRATE_EVERY = 20
"""Iterations between looks at a real picture, once one is verified. Each costs a few gradients."""
VERIFY_EVERY = 40
"""Iterations until such a look takes in every view, and so can give a better result."""
GRACE = 8
"""Iterations that a run which was given no limit may add, to verify its last noise."""
AMPLIFICATIONS = 1, 1.12, 1.25, 1.45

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
        run = _Search(time.perf_counter(), Task(photo, aims, options), start, stop)
        for step in run.steps():
            if step.last:
                break
            paused = time.perf_counter()
            yield step
            run.began += time.perf_counter() - paused
    yield step


class _Search:
    def __init__(self, began: float, task: Task, start: Perturbation | None, stop: Stop) -> None:
        self.began, self.task, self.options, self.grid = began, task, task.options, task.grid
        self.method, self.start, self.stop = METHODS[task.options.method], start, stop
        self.kept = Candidate(self.grid.zeros(), -math.inf, math.inf)
        """The best verified candidate or, while there is none, the closest."""
        self.best: Verdict | None = None
        self.first_success: float | None = None
        self.waiting: list[Candidate] = []
        self.history: list[Record] = []
        self.trail = Trail()
        self.looked = self.verified = 0
        """The iterations at which a real picture was last looked at, and last passed."""

    def steps(self) -> Generator[Step, None, None]:
        task, outcome = self.task, Outcome.UNNEEDED
        encoded = bool(task.required[0].view.edits)
        untouched = self._verify(self.kept).sights if encoded or task.met_before else task.clean
        if self.best is None:
            outcome = yield from self._iterate(task.problem(untouched, self.start))
        if self.start:  # it met a harder goal, so nothing larger should be the result
            noise = self.grid.noise(self.start)
            waiting = *self.waiting, Candidate(noise, math.inf, self.grid.l2(noise))
            self.waiting = sorted(filter(self._would_improve, waiting), key=attrgetter("cost"))
        self._verify_waiting()
        result = self._result(self.best or self._verify(self.kept), outcome)
        yield Step(**vars(result.history[-1]), result=result, noise=result.perturbation, last=True)

    def _iterate(self, problem: Problem) -> Generator[Step, None, Outcome]:
        """Every step but the last."""
        proposals = self.method.propose(problem, **self.options.settings)
        probe, result = None, None
        while True:
            try:
                probe = proposals.send(probe)  # type: ignore[arg-type]  # None starts it
            except StopIteration as end:
                self._record(self.task.clean[0].logits, 0)  # the verdict's figures replace these
                return end.value
            best, iteration = self.best, len(self.history) + 1
            probe = self._consider(probe, iteration)
            record = self._record(probe.logits, self.grid.l2(probe.noise))
            if self.best and not (self.method.shrinks or self.options.keep_going):
                return Outcome.REACHED
            if self._is_spent(probe, iteration):
                return Outcome.SPENT
            if self.stop and self.stop():
                return Outcome.STOPPED
            if self.best and self.best is not best:
                result = self._result(self.best, Outcome.REACHED)
            self.trail.add(noise := self.grid.perturbation(probe.noise))
            yield Step(**vars(record), result=result, noise=noise)

    def _is_spent(self, probe: Probe, iteration: int) -> bool:
        options = self.options
        if iteration < options.iterations * (1 if self.best else options.overtime):
            return False
        if options.survive and self.method.shrinks:
            self.waiting = self._amplified(probe)
        elif options.overtime > 1 and iteration < options.iterations + GRACE:
            # Rather than fall back to an early, much larger picture, mend the one that just missed.
            if self.waiting and (verdict := self._verify(tried := self.waiting[0])).lost:
                self.task.calibrate(tried.noise, verdict)
                self.waiting = []
            return self.best is None or self.verified >= options.iterations - 1
        return True

    def _verify_waiting(self) -> None:
        while self.waiting:
            tried = self.waiting.pop(0)
            shortfall = self._verify(tried).shortfall
            self.waiting = worth_trying(self.waiting, tried.margin + shortfall)

    def _consider(self, probe: Probe, iteration: int) -> Probe:
        """Note a probe that could be the result. Returns it with whatever was learnt about it."""
        doubt = -self.task.goal.log_odds(probe.logits).item()
        cost = doubt if self.options.keep_going else self.grid.l2(probe.noise)
        candidate = Candidate(probe.noise, probe.margin, cost)
        if self.best is None and candidate.margin > self.kept.margin:
            self.kept = candidate
        if candidate.margin < SLACK or not self._would_improve(candidate):
            return probe
        self.waiting = shortlisted([*self.waiting, candidate])
        near_the_end = iteration > self.options.iterations - CALIBRATE_EVERY // 4
        assured = self.best or self.waiting[-1].margin == math.inf
        if assured and (iteration < self.looked + CALIBRATE_EVERY or near_the_end):
            return probe

        tried, self.looked = self.waiting.pop(0), iteration
        known = assured or (self.start and iteration == 1)  # it has passed in an earlier run
        if not known or iteration >= self.verified + VERIFY_EVERY:
            verdict = self._verify(tried)
        else:
            verdict = self.task.verify(tried.noise, fully=False)
            if verdict.lost is None:  # the last resort, should all that come later miss
                self.waiting = [replace(tried, margin=math.inf)]
        true = self.task.calibrate(tried.noise, verdict)
        if tried is not candidate:
            return probe
        saved, *drawn = probe.readings
        return Probe(probe.leaf, [replace(true, output=saved.output), *drawn])

    def _amplified(self, last: Probe) -> list[Candidate]:
        """The last noise, which has met the most draws, and then the same a little louder.

        Among drawn views, the cheapest candidate was only lucky.
        """
        noises = (self.grid.rounded(factor * last.noise) for factor in AMPLIFICATIONS)
        louder = (Candidate(noise, math.inf, self.grid.l2(noise)) for noise in noises)
        return list(filter(self._would_improve, louder))

    def _would_improve(self, candidate: Candidate) -> bool:
        return self.best is None or candidate.cost < self.kept.cost

    def _verify(self, candidate: Candidate) -> Verdict:
        verdict = self.task.verify(candidate.noise)
        if verdict.lost is None:
            self.best, self.kept, self.waiting = verdict, candidate, []
            self.verified = len(self.history)
            self.first_success = self.first_success or self._seconds()
        return verdict

    def _seconds(self) -> float:
        return time.perf_counter() - self.began

    def _record(self, logits: Tensor, l2: float) -> Record:
        probability = self.task.goal.probability(logits)
        self.history.append(Record(len(self.history) + 1, probability, l2, self._seconds()))
        return self.history[-1]

    def _result(self, verdict: Verdict, outcome: Outcome) -> Result:
        times = self._seconds(), self.first_success
        return summarised(self.task, verdict, outcome, self.history, self.trail, *times)
