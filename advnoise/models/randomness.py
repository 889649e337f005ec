"""Noticing that a model answers at random."""

import pickle
import random
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

PASSES = 3
PASSES_IF_SUSPECT = 150
"""Enough to catch what happens in one pass of twenty, all but once in 2000 times."""
JITTER = 1e-4
"""The share of the logits' range by which a GPU's order of summing may move them."""


def is_random(answer: Callable[[], Tensor], device: torch.device | None = None) -> bool:
    """Whether `answer` varies. One that uses a global generator is asked many more times."""
    before = _generators(device)
    first = answer()
    passes = PASSES if _generators(device) == before else PASSES_IF_SUSPECT
    tolerance = JITTER * (first.max() - first.min())
    return any((answer() - first).abs().max() > tolerance for _ in range(passes - 1))


def _generators(device: torch.device | None) -> bytes:
    states = [torch.get_rng_state()]
    if device and device.type != "cpu":
        states.append(torch.get_device_module(device).get_rng_state(device))
    return pickle.dumps([random.getstate(), np.random.get_state(), *(s.numpy() for s in states)])
