"""From whatever a module returns to logits."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from advnoise.errors import InputError

SCORE_KEYS = ("logits", "logit", "out", "output", "scores", "probs", "probabilities")
_BESIDE = re.compile("aux|feat|embed|hidden")
"""Keys of outputs that are not the answer."""
_LINEAR_STEPS = ("Add", "Mm", "Convolution", "Mean", "Sum")
_RESHAPES = ("View", "Reshape", "Squeeze", "Unsqueeze", "Select", "Clone", "ToCopy")


class Logits(nn.Module):
    """Gives a row of two or more logits for each picture."""

    def __init__(self, module: nn.Module, samples: list[Tensor], classes: int | None) -> None:
        """`samples` are batches of one, by whose outputs the module's ending is known."""
        super().__init__()
        self.module, self.classes = module, classes
        rows = torch.cat([self._scores(sample.clone()) for sample in samples])
        self.probabilities = are_probabilities(rows) and not self._ends_linear(samples[0])
        if self.probabilities and rows.shape[1] > 1 and not sum_to_1(rows):
            raise InputError(
                f"The module ends in a sigmoid, which scores each of its {rows.shape[1]} classes "
                "alone. Remove it to attack the top class, or return one class's output only."
            )

    def forward(self, batch: Tensor) -> Tensor:
        if not self.probabilities:
            return paired(self._scores(batch))
        # Probabilities round to 0 and 1, where gradients vanish. What they came from does not.
        with _LastSquashing() as last:
            scores = self._scores(batch)
        same = last.output is not None and torch.equal(last.output.flatten(), scores.flatten())
        if same and last.input.numel() == scores.numel():
            return paired(last.input.reshape(scores.shape))
        return from_probabilities(scores)

    def _scores(self, batch: Tensor) -> Tensor:
        output = _picked(self.module(batch), self.classes)
        if not output.is_floating_point():
            raise InputError(
                "The module returns whole numbers. Return the logits, not their argmax."
            )
        one_row_each = output.numel() == len(batch) * max(output.shape[1:] or output.shape or [1])
        if not (output.numel() == len(batch) or one_row_each):
            raise InputError(
                f"The module returns shape {tuple(output.shape)} for {len(batch)} picture; "
                "it must return a row of scores for each."
            )
        return output.reshape(len(batch), -1)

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


def are_probabilities(rows: Tensor) -> bool:
    return bool(((rows >= 0) & (rows <= 1)).all())


def sum_to_1(rows: Tensor) -> bool:
    return bool(((rows.sum(1) - 1).abs() < 0.02).all())  # an API may round them


def paired(logits: Tensor) -> Tensor:
    """A single logit is the second class's lead over the first."""
    return nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits


def from_probabilities(rows: Tensor) -> Tensor:
    both = torch.cat([1 - rows, rows], 1) if rows.shape[1] == 1 else rows
    return (both + torch.finfo(torch.float32).tiny).log()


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
