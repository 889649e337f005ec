"""ZeroGPU Spaces lend a GPU to one function at a time, in a forked process."""

import os
from collections.abc import Callable, Iterator
from typing import Any

ACTIVE = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
SECONDS = 45


def _on_gpu(task: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
    import torch

    torch.set_num_threads(1)  # the parent's OpenMP threads did not survive the fork
    os.environ["ADVNOISE_DEVICE"] = "cuda" if torch.cuda.is_available() else "cpu"
    yield from task(*arguments)


if ACTIVE:
    import spaces

    os.environ["ADVNOISE_DEVICE"] = "cpu"  # outside that function there is no GPU
    _on_gpu = spaces.GPU(duration=SECONDS)(_on_gpu)


def with_gpu(task: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
    """The task's events. Its arguments and events must be picklable, and hold no tensors."""
    yield from _on_gpu(task, *arguments) if ACTIVE else task(*arguments)
