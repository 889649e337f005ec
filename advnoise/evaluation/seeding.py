"""Making a random model's draws repeatable."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from advnoise.models.classifier import Classifier

_global_generators = threading.RLock()


@contextmanager
def seeded(classifier: Classifier, seed: int) -> Iterator[None]:
    """Such a model draws from the global generators. They are lent to it, and put back."""
    if not classifier.random:
        yield
        return
    devices = [] if classifier.device.type == "cpu" else [classifier.device]
    with _global_generators, torch.random.fork_rng(devices, device_type=classifier.device.type):
        python, numpy = random.getstate(), np.random.get_state()
        for reseed in (random.seed, np.random.seed, torch.manual_seed):
            reseed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
