"""Which pictures of the plane the model is shown, and in what order."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from advnoise.attacks.objectives import Goal
from advnoise.explain.boundary.lattice import SIDE, Lattice, Node, nodes
from advnoise.explain.boundary.pictures import Pictures
from advnoise.hardware.cores import in_parallel
from advnoise.images.formats import FORMATS
from advnoise.labels import Aim
from advnoise.models.classifier import Classifier, averaged
from advnoise.models.wrapping.outputs import top_class
from advnoise.noise.grid import REFERENCE_SIDE
from advnoise.noise.perturbation import Perturbation
from advnoise.reports.plane import ALONG, BELOW, Crossing, Plane, Point, aside_at, height
from advnoise.reports.records import AS_SAVED, Report
from advnoise.views import View

ROW = round(SIDE * BELOW / (1 + BELOW))
"""Of the photo and the result."""
PHOTO, RESULT = ((ROW, SIDE * (along - ALONG[0]) // (ALONG[1] - ALONG[0])) for along in (0, 1))
NOISE_LINE = [(ROW, column) for column in range(PHOTO[1], SIDE + 1)]
RANDOM_LINE = [(row, PHOTO[1]) for row in range(ROW, SIDE + 1)]
TIE = 0.25
"""A class with this share of the top class's probability is close enough for any noise to swap."""
BISECTIONS = 5
BATCH, BATCH_PIXELS = 9, 40 * 10**6
"""The most pictures at a time. A black box is handed them whole."""


class Survey:
    def __init__(
        self,
        photo: Image.Image,
        noise: Perturbation,
        report: Report,
        classifier: Classifier,
        aim: Aim,
        seed: int,
    ) -> None:
        self._report, self._classifier, self._aim = report, classifier, aim
        self._view = View(AS_SAVED, classifier, FORMATS[report.options.format].edits)
        self._pictures, self._lattice = Pictures(photo, noise, seed), Lattice()
        self._batch = min(BATCH, math.ceil(BATCH_PIXELS / math.prod(photo.size)))
        self._logits: dict[Node, Tensor] = {}
        self._searched = False
        self._crossing: Crossing | None = None
        self._look([PHOTO, RESULT])
        self.result_logits = self._logits[RESULT]
        first = self._lattice.tops[PHOTO]
        left = aim.true_label if aim.true_label and first in aim.true_label.indices else None
        self._home_name = left.name if left else classifier.labels[first]
        classes = aim.target or aim.true_label
        original = classifier.see(photo).argmax() if self._view.edits else first
        indices = classes.indices if classes else (int(original),)
        self.goal = Goal.of(
            indices, len(classifier.labels), bool(aim.target), report.options.threshold
        )
        top = classifier.top(self._logits[PHOTO])
        close = tuple(one for one in top if one.probability >= TIE * top[0].probability)
        self._tie = close if len(close) > 1 and not left else ()
        self._home = {first, *(left.indices if left else (one.index for one in close))}
        self._within_tie = not (aim.target or left) and self._lattice.tops[RESULT] in self._home - {
            first
        }

    def planes(self) -> Iterator[Plane]:
        """A finer one after each batch of pictures."""
        lattice = self._lattice
        self._look(nodes(SIDE))
        yield from self._in_batches(nodes(SIDE // 2))
        yield from self._in_batches(nodes(SIDE // 4))
        yield from self._in_batches(NOISE_LINE)
        yield from self._in_batches(RANDOM_LINE, mapped=False)
        self._crossing, self._searched = self._first_crossing(), True
        yield self._plane()
        yield from self._in_batches(lattice.halving(8))
        # Far out, classes change at every step, and no boundary there is worth more pictures.
        yield from self._in_batches(lattice.halving(4, {*self._home, lattice.tops[RESULT]}))
        yield from self._in_batches(lattice.halving(2, {lattice.tops[RESULT]}))

    def _in_batches(self, wanted: Iterable[Node], mapped: bool = True) -> Iterator[Plane]:
        new = [node for node in wanted if node not in self._lattice.logits]
        for start in range(0, len(new), self._batch):
            self._look(new[start : start + self._batch], mapped)
            yield self._plane()

    def _look(self, some: Sequence[Node], mapped: bool = True) -> None:
        """A fine line through coarse cells is not `mapped`, or its classes would show as spots."""
        if new := [node for node in some if node not in self._logits]:
            self._logits |= zip(new, self._ask(map(self._place, new)), strict=True)
        for node in some if mapped else ():
            self._lattice.add(node, self._logits[node])

    def _ask(self, places: Iterable[Point]) -> Sequence[Tensor]:
        inputs = in_parallel(self._model_input, places, math.prod(self._pictures.photo.size))
        if self._classifier.random:
            return [averaged(self._classifier.draws(one)) for one in inputs]
        return self._classifier.exact(torch.stack(inputs)).unbind()

    def _model_input(self, place: Point) -> Tensor:
        return self._view.model_input(self._pictures.at(*place))

    def _place(self, node: tuple[float, float]) -> Point:
        row, column = node
        up = height(self._pictures.reach) * (row - ROW) / (SIDE - ROW)
        return ALONG[0] + (ALONG[1] - ALONG[0]) * column / SIDE, aside_at(up)

    def _has_crossed(self, logits: Tensor) -> bool:
        """Random noise must do as much as the attack did, which may be to win a tie."""
        return self._meets_goal(logits) or not (self._within_tie or top_class(logits) in self._home)

    def _meets_goal(self, logits: Tensor) -> bool:
        return bool(self.goal.margin(logits) > 0)

    def _first_crossing(self) -> Crossing | None:
        node = next((n for n in RANDOM_LINE[1:] if self._has_crossed(self._logits[n])), None)
        if node is None:
            return None
        (row, column), logits = node, self._logits[node]
        self._look([(lower, column) for lower in range(ROW, row + 1)])
        kept, lost = row - 1.0, float(row)
        for _ in range(BISECTIONS):
            middle = (kept + lost) / 2
            if self._has_crossed(found := self._ask([self._place((middle, column))])[0]):
                lost, logits = middle, found
            else:
                kept = middle
        _, aside = self._place((lost, column))
        return Crossing(self._pictures.ratio(aside), self._classifier.labels[top_class(logits)])

    def _plane(self) -> Plane:
        tops, classes = self._lattice.tops, self._lattice.classes()
        shown, areas = np.unique(classes, return_counts=True)
        order = tops[PHOTO], tops[RESULT], *shown[np.argsort(-areas)].tolist()
        return Plane(
            model=self._classifier.name,
            caveats=self._report.ending.caveats,
            aim=self._aim,
            l2=self._pictures.length * REFERENCE_SIDE / min(self._report.size),
            reach=self._pictures.reach,
            encoded=bool(self._view.edits),
            home=self._home_name,
            tie=self._tie,
            within_tie=self._within_tie,
            samples=tuple((*self._place(node), top) for node, top in tops.items()),
            classes=classes,
            labels={index: self._classifier.labels[index] for index in order},
            path=self._report.path,
            along_noise=self._curve(NOISE_LINE),
            along_random=self._curve(RANDOM_LINE),
            searched=self._searched,
            crossing=self._crossing,
            reached=any(
                self._meets_goal(self._logits[n]) for n in RANDOM_LINE if n in self._logits
            ),
        )

    def _curve(self, line: Iterable[Node]) -> tuple[Point, ...]:
        logits = self._logits
        return tuple(
            (math.hypot(*self._place(node)), self.goal.probability(logits[node]))
            for node in line
            if node in logits
        )
