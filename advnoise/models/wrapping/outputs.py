"""From whatever a module returns to logits."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from advnoise.attacks.logits import bounded, paired
from advnoise.errors import InputError
from advnoise.labels.classes import NO_CLASS

ROUNDING = 0.05
"""The most that rounding is taken to move a probability."""
SCORE_KEYS = ("logits", "logit", "out", "output", "scores", "probs", "probabilities")
_BESIDE = re.compile("aux|feat|embed|hidden")
"""Keys of outputs that are not the answer."""
_LINEAR_STEPS = ("Add", "Mm", "Convolution", "Mean", "Sum")
_RESHAPES = ("View", "Reshape", "Squeeze", "Unsqueeze", "Select", "Clone", "ToCopy")


class Logits(nn.Module):
    """Gives a row of two or more logits for each picture. A row with a NaN is no answer."""

    def __init__(self, module: nn.Module, samples: list[Tensor], classes: int | None) -> None:
        """`samples` are batches of one, by whose outputs the module's ending is known."""
        super().__init__()
        self.module, self.classes = module, classes
        rows = torch.cat([self._scores(sample.clone()) for sample in samples])
        rows = rows[paired(rows).diff().nan_to_num().any(1)]  # a refusal to answer tells nothing
        self.probabilities = are_probabilities(rows) and not self._ends_linear(samples[0])
        if self.probabilities and rows.shape[1] > 1 and not are_distributions(rows):
            raise InputError(
                f"The module ends in a sigmoid, which scores each of its {rows.shape[1]} classes "
                "alone. Remove it to attack the top class, or return one class's output only."
            )

    def forward(self, batch: Tensor) -> Tensor:
        return bounded(self._logits(batch))

    def _logits(self, batch: Tensor) -> Tensor:
        if not self.probabilities:
            return paired(self._scores(batch))
        # Probabilities round to 0 and 1, where gradients vanish. What they came from does not.
        with _LastSquashing() as last:
            scores = self._scores(batch)
        if last.output is None or last.input.numel() != scores.numel():
            return from_probabilities(scores)
        inner, squashed = (each.reshape(scores.shape) for each in (last.input, last.output))
        if squashed.equal(scores):
            return paired(inner)
        logits = from_probabilities(scores)
        if squashed.to(scores).allclose(scores, atol=ROUNDING):  # its values, with that gradient
            return logits.detach() + paired(inner - inner.detach()).nan_to_num(0)
        return logits

    def _scores(self, batch: Tensor) -> Tensor:
        return score_rows(self.module(batch), len(batch), self.classes)

    def _ends_linear(self, sample: Tensor) -> bool:
        """Then its outputs are logits that happen to be small."""
        try:
            with torch.enable_grad():
                step = self._scores(sample.clone().requires_grad_().clone()).grad_fn
        except RuntimeError:  # it has a step without gradients
            return False
        while step is not None and step.name().startswith(_RESHAPES):
            step = step.next_functions[0][0]
        return step is not None and step.name().startswith(_LINEAR_STEPS)


def score_rows(output: Any, count: int, classes: int | None = None) -> Tensor:
    """A row for each of `count` pictures, from a module's output."""
    scores = _picked(output, classes)
    if not scores.is_floating_point():
        raise InputError("The module returns whole numbers. Return the logits, not their argmax.")
    if scores.numel() not in (count, count * max(scores.shape[1:] or scores.shape or [1])):
        raise InputError(
            f"The module returns shape {tuple(scores.shape)} for {count} picture; "
            "it must return a row of scores for each."
        )
    return scores if scores.shape[:-1] == (count,) else scores.reshape(count, -1)


def top_class(logits: Tensor) -> int:
    """For one row. `argmax` alone would take a NaN for the largest."""
    return NO_CLASS if logits.isnan().any() else int(logits.argmax())


def typical_change(one: Tensor, other: Tensor) -> float:
    """How far a logit moves between two pictures: the scale for a tolerance.

    The logits' own size is no such scale, since an offset or a masked class sets it.
    """
    changes = (one - other).abs()
    return changes[changes > 0].median().nan_to_num().item()


def are_probabilities(rows: Tensor) -> bool:
    return len(rows) > 0 and bool(((rows >= 0) & (rows <= 1)).all())


def are_distributions(rows: Tensor) -> bool:
    """Whether each sums to 1 up to rounding or, with its least classes set to 0, to less."""
    step = next((step for step in (0.1, 0.01, 0.001) if are_rounded(rows, step)), 0)
    slack = 0.02 + step / 2 * (rows > 0).sum(1)
    excess = rows.sum(1) - 1
    fitting = (excess < slack) & ((excess > -slack) | (rows == 0).any(1))
    return are_probabilities(rows) and bool(fitting.all())


def are_rounded(rows: Tensor, step: float) -> bool:
    return bool(((rows / step).round() * step - rows).abs().max() < 1e-6)


def from_probabilities(rows: Tensor) -> Tensor:
    """What a rounded or shortened row lacks is spread over its zeros, below every other class.

    The others then keep their probabilities, and the top class stays on top.
    """
    both = torch.cat([1 - rows, rows], 1) if rows.shape[1] == 1 else rows
    with torch.no_grad():
        zeros = both == 0
        share = (1 - both.sum(1, True)).clamp(min=0) / zeros.sum(1, True).clamp(min=1)
        share = share.minimum(0.99 * both.masked_fill(zeros, 1).amin(1, True))
    return (both + zeros * share + torch.finfo(torch.float32).tiny).log()


def _is_row(part: Any) -> bool:
    return isinstance(part, Tensor) and part.is_floating_point() and part.ndim in (1, 2)


def _picked(output: Any, classes: int | None) -> Tensor:
    """The scores among several outputs: by name, by the number of labels, or else the first."""
    output = getattr(output, "logits", output)
    if isinstance(output, Tensor):
        return output
    if isinstance(output, Mapping):
        named = [output[key] for key in SCORE_KEYS if key in output]
        rest = {key: value for key, value in output.items() if not _BESIDE.search(str(key))}
        fitting = [key for key, value in rest.items() if _is_row(value)]
        if (
            not named
            and len(fitting) != 1
            and [rest[k].shape[-1] for k in fitting].count(classes) != 1
        ):
            raise InputError(
                f'The module returns the keys {list(output)}. Name the scores "logits".'
            )
        output = named[:1] or list(rest.values())
    parts = output if isinstance(output, tuple | list) else []
    rows = list(filter(_is_row, parts))
    if not rows:
        raise InputError(f"The module returns {type(output).__name__}, with no tensor of logits.")
    rows = [row for row in rows if row.shape[-1] == classes] or rows
    if len({row.shape for row in rows}) > 1:
        lengths = " and ".join(str(row.shape[-1]) for row in rows)
        raise InputError(
            f"The module returns outputs of lengths {lengths}. "
            "Give `labels`, whose number picks one, or return only the logits."
        )
    return rows[0]


class _LastSquashing(TorchFunctionMode):
    """Notes the last softmax or sigmoid that is called on this thread."""

    input: Tensor
    output: Tensor | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        output = func(*args, **kwargs or {})
        if args and getattr(func, "__name__", "") in ("softmax", "sigmoid"):
            self.input, self.output = args[0], output.detach().clone()  # it may be changed in place
        return output
