"""Choosing which iterates to verify, and keeping the best that passes.

A verification costs a few gradients, so most iterates that look good only join a shortlist.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from operator import attrgetter

from torch import Tensor

from advnoise.attacks.bpda import straight_through
from advnoise.attacks.objectives import SLACK
from advnoise.attacks.problem import Iterate
from advnoise.search.task import PhotoTask
from advnoise.search.verification import Verdict

CALIBRATE_EVERY = 20
"""Iterations between looks at a real picture, once one has passed."""
VERIFY_EVERY = 40
"""Iterations until such a look takes in every view, and so can give a better result."""
SHORTLIST = 6
SAFER = 0.02
"""How much more margin makes a costlier candidate worth keeping."""
AMPLIFICATIONS = 1, 1.12, 1.25, 1.45
"""Of the last noise, when surviving."""
NUDGES = 1.01, 1.03, 1.07
"""Of the last noise, if it just misses."""
WORTH_A_NUDGE = 0.98
"""The most that a nudged noise may cost, as a share of the verified one."""
SURE = math.inf
"""The margin of a candidate that stays on the shortlist until it is tried, as a last resort."""


@dataclass(frozen=True)
class Candidate:
    noise: Tensor
    margin: float
    cost: float
    """What the run wants least of: the norm or, with `keep_going`, the odds against the goal."""


class Selection:
    def __init__(self, task: PhotoTask, start: Tensor | None) -> None:
        """`start` is noise that has met a harder goal."""
        self._task, self._start = task, start
        self.best: Verdict | None = None
        self._kept = Candidate(task.grid.zeros(), -math.inf, math.inf)
        """The best verified candidate or, while there is none, the closest."""
        self._shortlist: list[Candidate] = []
        self._iteration = self._looked_at = self.verified_at = 0
        """Now, when a real picture was last looked at, and when one last passed every view."""

    def verify_kept(self) -> Verdict:
        """Before any iterate, that is the photo itself."""
        return self.best or self._verify(self._kept)

    def offer(self, iterate: Iterate) -> Iterate:
        """Returns the iterate, with its true logits if it was looked at."""
        self._iteration += 1
        candidate = self._candidate(iterate)
        if self.best is None and candidate.margin > self._kept.margin:
            self._kept = candidate
        if candidate.margin < SLACK or not self._would_improve(candidate):
            return iterate
        self._shortlist = _shortlisted([*self._shortlist, candidate])
        if self._has_a_picture() and not self._calibration_is_due():
            return iterate
        cheapest, verdict = self._look_at_cheapest()
        true = self._task.calibrate(cheapest.noise, verdict)
        if cheapest is not candidate:
            return iterate
        saved, *others = iterate.outputs
        true = replace(true, logits=straight_through(true.logits, saved.logits.nan_to_num(0)))
        return replace(iterate, outputs=[true, *others])

    def verify_cheapest(self) -> None:
        """If it misses, the goal is raised by what it lacked, for the next steps to make up."""
        if self._shortlist and (verdict := self._verify(tried := self._shortlist[0])).lost:
            self._task.calibrate(tried.noise, verdict)
            self._shortlist = []

    def end_on(self, last: Iterate) -> None:
        """Shortlist the last noise, and then the same a little louder.

        Under random edits the cheapest candidate was only lucky. The last has met the most.
        """
        self._shortlist = self._last_resorts(*_amplified(last, last.rounded, AMPLIFICATIONS))

    def nudge(self, last: Iterate) -> None:
        """Rather than end on an early, much larger picture, try the last noise slightly louder."""
        self._verify_shortlist()
        for candidate in self._last_resorts(*_amplified(last, last.noise, NUDGES)):
            if self.best is None or candidate.cost > WORTH_A_NUDGE * self._kept.cost:
                return
            self._verify(candidate)

    def finish(self) -> Verdict:
        self._verify_shortlist()
        return self.verify_kept()

    def _verify_shortlist(self) -> None:
        """Cheapest first, until one passes."""
        if self._start is not None:  # nothing larger should be the result
            self._shortlist += self._last_resorts(self._start)
            self._shortlist.sort(key=attrgetter("cost"))
        while self._shortlist:
            tried = self._shortlist.pop(0)
            needed = tried.margin + self._verify(tried).shortfall
            likely = [candidate for candidate in self._shortlist if candidate.margin >= needed]
            self._shortlist = likely or self._shortlist[-1:]

    def _candidate(self, iterate: Iterate) -> Candidate:
        noise, task = iterate.rounded[0], self._task
        if task.options.keep_going:
            cost = -task.goal.log_odds(iterate.outputs[0].logits).item()
        else:
            cost = self._size(noise)
        return Candidate(noise, iterate.margin.item(), cost)

    def _size(self, noise: Tensor) -> float:
        l2 = self._task.grid.l2(noise)
        if self._task.options.norm == "linf":  # in levels, with L2 to break ties
            return round(255 * noise.abs().max().item()) + l2 / (1 + l2)
        return l2

    def _last_resorts(self, *noises: Tensor) -> list[Candidate]:
        candidates = (Candidate(noise, SURE, self._size(noise)) for noise in noises)
        return list(filter(self._would_improve, candidates))

    def _would_improve(self, candidate: Candidate) -> bool:
        return self.best is None or candidate.cost < self._kept.cost

    def _has_a_picture(self) -> bool:
        return self.best is not None or self._shortlist[-1].margin == SURE

    def _calibration_is_due(self) -> bool:
        near_the_end = self._iteration > self._task.options.iterations - CALIBRATE_EVERY // 4
        return self._iteration >= self._looked_at + CALIBRATE_EVERY and not near_the_end

    def _look_at_cheapest(self) -> tuple[Candidate, Verdict]:
        """In every view only if there is no picture yet, or none has passed for long."""
        passed_before = self._has_a_picture() or (self._start is not None and self._iteration == 1)
        cheapest, self._looked_at = self._shortlist.pop(0), self._iteration
        if not passed_before or self._iteration >= self.verified_at + VERIFY_EVERY:
            return cheapest, self._verify(cheapest)
        verdict = self._task.verify(cheapest.noise, fully=False)
        if verdict.lost is None:
            self._shortlist = [replace(cheapest, margin=SURE)]
        return cheapest, verdict

    def _verify(self, candidate: Candidate) -> Verdict:
        verdict = self._task.verify(candidate.noise)
        if verdict.lost is None:
            self.best, self._kept, self._shortlist = verdict, candidate, []
            self.verified_at = self._iteration
        return verdict


def _amplified(last: Iterate, noise: Tensor, factors: Iterable[float]) -> list[Tensor]:
    threat = last.threat
    return [
        (threat.picture(threat.clip(factor * noise)) - threat.pictures)[0] for factor in factors
    ]


def _shortlisted(candidates: list[Candidate]) -> list[Candidate]:
    """The cheapest and, in case it just misses, each next one that is safer than all before it."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=attrgetter("cost")):
        if not kept or candidate.margin > kept[-1].margin + SAFER:
            kept.append(candidate)
    return kept if len(kept) <= SHORTLIST else [*kept[: SHORTLIST - 1], kept[-1]]
