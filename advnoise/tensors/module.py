"""Running the user's module in place, with no copy, and leaving it as it was."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from advnoise.attacks.bpda import SmoothKinks
from advnoise.attacks.logits import paired
from advnoise.errors import InputError
from advnoise.methods import Method
from advnoise.models.randomness import generator_states
from advnoise.models.wrapping.outputs import Logits, are_probabilities, score_rows

DRAWS = 8
"""Passes of a random module for each gradient, and for its verdict."""


@contextmanager
def borrowed(module: Any) -> Iterator[Callable[[Tensor], Any]]:
    """The module in eval mode, as a function of float32 pictures."""
    if not callable(module):
        raise InputError(f"perturb needs a torch module, not {type(module).__name__}.")
    if isinstance(module, nn.parallel.DistributedDataParallel):  # it would wait for a reduction
        module = module.module
    owner = module if isinstance(module, nn.Module) else getattr(module, "__self__", None)
    layers = list(owner.modules()) if isinstance(owner, nn.Module) else []
    training = [layer for layer in layers if layer.training]
    buffers = [(buffer, buffer.clone()) for buffer in (layers[0].buffers() if layers else ())]
    weight = next(layers[0].parameters(), None) if layers else None
    half = weight.dtype if weight is not None and weight.dtype.itemsize == 2 else None
    try:
        for layer in training:  # not `eval()`, which some layers override to change their weights
            layer.training = False
        # It gets a copy, since it may normalise in place.
        yield lambda pictures: module(pictures.to(half or pictures.dtype, copy=True))
    finally:
        for layer in training:
            layer.training = True
        for buffer, before in buffers:  # some statistics move even in eval mode
            if buffer.shape == before.shape and not buffer.equal(before):
                buffer.data.copy_(before)
        torch.clear_autocast_cache()  # or training could reuse weights that were cast without grad


class Scorer:
    """From pictures to logits or, for an objective, to rows of 0 and its value."""

    @torch.no_grad()
    def __init__(
        self, module: Callable[[Tensor], Any], pictures: Tensor, objective: Callable | None
    ) -> None:
        self._module, self._objective = module, objective
        self._logits: Callable[[Tensor], Tensor] = self._scores
        self.has_gradient = False
        """Whether one has reached the pictures yet."""
        before = generator_states(pictures.device)
        self.clean = self._scores(pictures)
        self.draws = 1 if generator_states(pictures.device) == before else DRAWS
        scores = self.clean[:, 1:] if not self.clean[:, 0].any() else self.clean
        if objective is None and are_probabilities(scores):
            self._logits = Logits(module, [pictures[:1]], None)  # type: ignore[arg-type]
            self.clean = self._logits(pictures)

    def forward(self, method: Method) -> Callable[[Tensor], Tensor]:
        def logits(pictures: Tensor) -> Tensor:
            if not method.needs_gradients:
                with torch.no_grad():
                    return self._logits(pictures)
            if not self.has_gradient:
                pictures.register_hook(lambda _: setattr(self, "has_gradient", True))
            with SmoothKinks() if method.name == "minimal" else nullcontext():
                return self._logits(pictures)

        return logits

    @torch.no_grad()
    def exact(self, pictures: Tensor) -> Tensor:
        """Draws × pictures × classes."""
        return torch.stack([self._logits(pictures) for _ in range(self.draws)])

    def _scores(self, pictures: Tensor) -> Tensor:
        output, count = self._module(pictures), len(pictures)
        if self._objective is None:
            rows = score_rows(output, count)
        elif isinstance(values := self._objective(output), Tensor) and values.numel() == count:
            rows = values.reshape(count, 1)
        else:
            got = f"shape {tuple(values.shape)}" if isinstance(values, Tensor) else repr(values)
            raise InputError(f"The objective must give a tensor of {count} numbers, not {got:.40}.")
        return paired(rows.float() if rows.dtype.itemsize < 4 else rows)
