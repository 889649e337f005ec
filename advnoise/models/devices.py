"""Where models run, and how exactly."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

_precision_lock = threading.RLock()
_given_up: set[str] = set()


def chosen_device() -> str | None:
    return os.environ.get("ADVNOISE_DEVICE") or None


def best_device() -> str:
    listed = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return next((name for name in listed if listed[name] and name not in _given_up), "cpu")


def give_up(device: str, error: Exception) -> None:
    """Say once that a GPU which torch lists cannot be used, and choose it no more."""
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    logging.getLogger("advnoise").warning("Using the CPU, since %s failed: %s", device, cause)
    _given_up.add(device)


@contextmanager
def without_tf32() -> Iterator[None]:
    """CUDA rounds float32 convolutions to ten bits by default, which a verdict must not."""
    backends: Any = torch.backends
    switches = [backends.cudnn.conv, backends.cuda.matmul]
    with _precision_lock:
        before = [switch.fp32_precision for switch in switches]
        try:
            for switch in switches:
                switch.fp32_precision = "ieee"
            yield
        finally:
            for switch, precision in zip(switches, before, strict=True):
                switch.fp32_precision = precision
