"""Choosing a device, falling back to the CPU, and keeping CUDA at full float32 precision."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from advnoise.errors import InputError, first_line

_FAILURES = MemoryError, torch.OutOfMemoryError, torch.AcceleratorError
_FAILURE = re.compile(r"\b(CUDA|cuDNN|CUDNN|CUBLAS|HIP|MPS)|out of memory|allocate memory")
"""Most of a device's errors are plain RuntimeErrors."""

_precision_lock = threading.RLock()
_given_up: set[str] = set()
"""GPUs that torch lists but that failed. They are not chosen again, so the warning shows once."""


def chosen_device() -> str | None:
    return os.environ.get("ADVNOISE_DEVICE") or None


def best_device() -> str:
    listed = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return next((name for name in listed if listed[name] and name not in _given_up), "cpu")


def on_first_that_works(build: Callable[[str], None], device: str | None = None) -> None:
    """Call `build` with the chosen device, or else the best. Only the latter falls back to CPU."""
    chosen = device or chosen_device()
    tried = chosen or best_device()
    try:
        build(tried)
    except (InputError, RuntimeError, AssertionError) as error:
        if not chosen and tried != "cpu":
            build("cpu")  # if that fails too, the GPU was not the cause
            cause = first_line(error)[:200]
            logging.getLogger("advnoise").warning(
                "Using the CPU, since %s failed: %s", tried, cause
            )
            _given_up.add(tried)
        elif isinstance(error, InputError):
            raise
        else:
            raise InputError(f"The module cannot run on {tried}: {error}") from error


@contextmanager
def trying_gradients() -> Iterator[None]:
    """Suppress the errors of a model without gradients, but not those of a failing device."""
    try:
        yield
    except Exception as error:  # a step outside torch can raise anything
        if isinstance(error, _FAILURES) or _FAILURE.search(str(error)):
            raise InputError(f"The device failed while taking a gradient: {error}") from error


@contextmanager
def without_tf32() -> Iterator[None]:
    """CUDA rounds float32 convolutions to ten bits by default, which a verdict must not.

    A switch that inherits its value would stop doing so if it were written back. So they are set
    from the most general down, and only those that did not follow.
    """
    backends: Any = torch.backends
    with _precision_lock, ExitStack() as restore:
        for switch in backends, backends.cudnn, backends.cudnn.conv, backends.cuda.matmul:
            if (before := switch.fp32_precision) != "ieee":
                restore.callback(setattr, switch, "fp32_precision", before)
                switch.fp32_precision = "ieee"
        yield
