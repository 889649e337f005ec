"""A model's passes recorded as CUDA graphs.

At a batch of one, a GPU waits for Python to launch each of hundreds of small kernels. A graph
launches them all at once.
"""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from advnoise.models.accelerate.smoothing import current_softness, softened

WARM_UPS = 2


class Graphed(nn.Module):
    """A frozen model for inputs of one shape.

    The backward graph repeats the forward pass. It then needs nothing from an earlier replay, so
    several views and several runs can share it.
    """

    def __init__(self, module: nn.Module, sample: Tensor) -> None:
        super().__init__()
        self.module, self._lock = module, threading.Lock()
        self._input, self._softness = sample.clone(), sample.new_zeros(())
        self._ahead, self._output = _recorded(self._forward)
        self._slope = torch.zeros_like(self._output)
        self._back, self._gradient = _recorded(self._backward)

    def forward(self, batch: Tensor) -> Tensor:
        return _Replay.apply(batch, self, current_softness())

    def logits(self, batch: Tensor) -> Tensor:
        with self._lock:
            self._input.copy_(batch)
            self._ahead.replay()
            return self._output.clone()

    def gradient(self, batch: Tensor, slope: Tensor, softness: float) -> Tensor:
        with self._lock:
            self._input.copy_(batch)
            self._slope.copy_(slope)
            self._softness.fill_(softness)
            self._back.replay()
            return self._gradient.clone()

    @torch.no_grad()
    def _forward(self) -> Tensor:
        return self.module(self._input.clone())

    @torch.enable_grad()
    def _backward(self) -> Tensor:
        leaf = self._input.detach().requires_grad_()
        with softened(self._softness):
            return torch.autograd.grad(self.module(leaf.clone()), leaf, self._slope)[0]


def _recorded(work: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(WARM_UPS):
            work()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        output = work()
    return graph, output


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, batch: Tensor, graphed: Graphed, softness: float) -> Tensor:
        context.save_for_backward(batch)
        context.graphed, context.softness = graphed, softness
        return graphed.logits(batch)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, None, None]:
        return context.graphed.gradient(*context.saved_tensors, slope, context.softness), None, None
