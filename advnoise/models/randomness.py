"""Noticing that a model answers at random."""

import random
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

PASSES = 3
PASSES_IF_SUSPECT = 150
"""Enough to catch what happens in one pass of twenty, all but once in 2000 times."""


def is_random(
    answer: Callable[[], Tensor],
    tolerance: float = 0,
    device: torch.device | None = None,
    suspect: bool = False,
) -> bool:
    """Whether `answer` varies. One that is `suspect`, or uses a global generator, is asked more."""
    before = generator_states(device)
    first = answer()
    passes = PASSES_IF_SUSPECT if suspect or generator_states(device) != before else PASSES
    return not all(answer().allclose(first, 0, tolerance, True) for _ in range(passes - 1))


def holds_a_generator(module: nn.Module) -> bool:
    kinds = random.Random, np.random.Generator, np.random.RandomState, torch.Generator
    return any(isinstance(value, kinds) for m in module.modules() for value in vars(m).values())


def generator_states(device: torch.device | None) -> list[object]:
    states = [torch.get_rng_state()]
    if device and device.type != "cpu":
        states.append(torch.get_device_module(device).get_rng_state(device))
    _, keys, *place = np.random.get_state()
    return [
        random.getstate(),
        np.asarray(keys).tobytes(),
        place,
        *(state.numpy().tobytes() for state in states),
    ]
