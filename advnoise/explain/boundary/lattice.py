"""Logits on a square lattice that is filled in coarse to fine, only where classes meet."""

import itertools
from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from advnoise.labels.classes import NO_CLASS
from advnoise.models.wrapping.outputs import top_class

SIDE = 32
STRIDES = 32, 16, 8, 4, 2, 1
PIXELS_A_CELL = 10

Node = tuple[int, int]
"""A row, counted upwards, and a column."""


def nodes(stride: int) -> list[Node]:
    steps = range(0, SIDE + 1, stride)
    return list(itertools.product(steps, steps))


class Lattice:
    def __init__(self) -> None:
        self.logits: dict[Node, Tensor] = {}
        self.tops: dict[Node, int] = {}

    def add(self, node: Node, logits: Tensor) -> None:
        self.logits[node], self.tops[node] = logits, top_class(logits)

    def halving(self, stride: int, bordering: Collection[int] | None = None) -> list[Node]:
        """The nodes that subdivide each cell of mixed classes, one of which is in `bordering`.

        Without `bordering`, every mixed cell is subdivided.
        """
        wanted: dict[Node, None] = {}
        for row, column in itertools.product(range(0, SIDE, stride), repeat=2):
            inside = itertools.product(
                range(row, row + stride + 1), range(column, column + stride + 1)
            )
            seen = {self.tops[node] for node in inside if node in self.tops}
            if len(seen) > 1 and (bordering is None or not seen.isdisjoint(bordering)):
                steps = itertools.product((0, stride // 2, stride), repeat=2)
                wanted |= dict.fromkeys((row + up, column + across) for up, across in steps)
        return list(wanted)

    def classes(self) -> np.ndarray:
        """A fine picture of the top class, exact at each sample. The corners must be there."""
        seen = sorted(set(self.tops.values()))
        field = torch.zeros(len(seen), 2, 2)
        for stride in STRIDES:
            field = _resized(field, SIDE // stride + 1)
            for (row, column), logits in self.logits.items():
                if row % stride == column % stride == 0:
                    field[:, row // stride, column // stride] = _behind_the_top(logits, seen)
        fine = _resized(field, SIDE * PIXELS_A_CELL + 1)
        return np.array(seen, np.int32)[fine.numpy().argmax(0)[::-1]]


def _behind_the_top(logits: Tensor, classes: Sequence[int]) -> Tensor:
    """Each class's logit minus the top one.

    NO_CLASS (a NaN answer) has no logit, so it trails by 1 where the model answers, and otherwise
    leads by 1.
    """
    unanswered = torch.tensor(classes) == NO_CLASS
    if top_class(logits) == NO_CLASS:
        return unanswered.float() - 1
    return (logits[classes] - logits.max()).clamp(min=-1e4).masked_fill(unanswered, -1).float()


def _resized(field: Tensor, side: int) -> Tensor:
    return interpolate(field[None], (side, side), mode="bilinear", align_corners=True)[0]
