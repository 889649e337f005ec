"""A network's raw scores, before its last steps round, distort or hide them.

Such steps keep the top class and mislead an attack (Chen et al. 2022, arXiv 2205.12134).
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from advnoise.attacks.logits import bounded, paired

WEIGHTED = {functional.conv2d, functional.linear}
SAME_GAPS = 0.01
"""The share by which the gaps between leading scores may differ, beyond a common factor."""


class _Enough(BaseException):
    """Ends a forward pass early, past any `except Exception` in the model."""


class RawScores(TorchFunctionMode):
    """Notes the first rows with a score for each class that follow a weighted layer."""

    def __init__(self, classes: int, enough: int | None = None) -> None:
        super().__init__()
        self._classes, self._enough, self._due = classes, enough, False
        self._heads: list[Tensor] = []
        self.count = 0

    def mean(self, pictures: int) -> Tensor | None:
        """Over the heads, of which an ensemble has several."""
        heads = [head for head in self._heads if len(head) == pictures]
        return torch.stack(heads).mean(0) if heads else None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        output = func(*args, **kwargs or {})
        if func in WEIGHTED:
            self._due = True
            if args and self._fits(args[0]):  # so those were a hidden layer's
                self._heads.clear()
        if self._due and self._fits(output):
            self._heads.append(paired(bounded(output)))  # a copy: the model may change it in place
            self._due, self.count = False, self.count + 1
            if self.count == self._enough:
                raise _Enough
        return output

    def _fits(self, rows: Any) -> bool:
        is_matrix = isinstance(rows, Tensor) and rows.ndim == 2 and rows.is_floating_point()
        return is_matrix and max(rows.shape[1], 2) == self._classes


class RawNetwork(nn.Module):
    """Runs a module until its raw scores are known."""

    def __init__(self, module: nn.Module, classes: int, count: int) -> None:
        super().__init__()
        self.module, self.classes, self.count = module, classes, count

    def forward(self, batch: Tensor) -> Tensor | None:
        logits = None
        with suppress(_Enough), RawScores(self.classes, self.count) as raw:
            logits = self.module(batch)
        scores = raw.mean(len(batch))
        return logits if scores is None else scores


@torch.no_grad()
def raw_network(module: nn.Module, inputs: Tensor, classes: int) -> RawNetwork | None:
    """The module without its last steps, if those distort the scores and keep the top class."""
    scores, logits = [], []
    for one in inputs.split(1):
        with RawScores(classes) as raw:
            logits.append(module(one.clone()))
        if (found := raw.mean(1)) is None:
            return None
        scores.append(found)
    leading, order = torch.cat(scores).topk(min(3, classes))
    given = torch.cat(logits)
    factors = given.gather(1, order).diff() / leading.diff()
    straight = (factors - factors.mean()).abs().max() <= SAME_GAPS * factors.mean()
    if straight or not given.argmax(1).equal(order[:, 0]):
        return None
    return RawNetwork(module, classes, raw.count)
