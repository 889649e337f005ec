"""The one driver: it steps a method, and takes finished pictures out of the batch."""

from collections.abc import Iterator

import torch
from torch import Tensor

from advnoise.attacks.problem import Iterate, Steps


class Run:
    """Loop over it for the iterates. Between two, `drop` pictures or `correct` the outputs."""

    def __init__(self, steps: Steps, rows: Tensor) -> None:
        self._steps = steps
        self._latest: Iterate | None = None
        self.rows = rows
        """The caller's number for each picture that is still in the batch."""

    def __iter__(self) -> Iterator[Iterate]:
        while len(self.rows):
            try:
                self._latest = self._steps.send(self._latest)  # type: ignore[arg-type]
            except StopIteration:
                return
            yield self._latest

    def correct(self, iterate: Iterate) -> None:
        self._latest = iterate

    def drop(self, finished: Tensor) -> Tensor | None:
        """Returns the places in the batch of the pictures that go on, or None if all do.

        Call it at most once in a step. It is the only place where a step waits for a GPU.
        """
        if self._latest is None or not finished.any():
            return None
        going = torch.nonzero(~finished)[:, 0]
        self.rows = self.rows[going]
        self._latest = self._latest[going] if len(going) else None
        return going
