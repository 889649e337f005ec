"""Two tiny MNIST models that ship with the package.

`scripts/train_digits.py` makes the files.
"""

import torch
from torch import nn

from advnoise.models.classifier import Classifier
from advnoise.models.mnist import FOLDER

NAMES = ("digits", "digits-robust")


def network() -> nn.Module:
    """From one channel of 28×28 pixels, on the 0–1 scale, to ten logits."""
    return nn.Sequential(
        nn.Conv2d(1, 16, 5, stride=2, padding=2),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 7 * 7, 64),
        nn.ReLU(),
        nn.Linear(64, 10),
    )


def load(name: str, device: str) -> Classifier:
    module = network()
    module.load_state_dict(torch.load(FOLDER / f"{name}.pt", weights_only=True))
    labels = list("0123456789")
    return Classifier(module, labels, size=28, mean=0, std=1, name=name, device=device).fixed()
