"""Two tiny MNIST models that ship with the package, and digits that they were not trained on.

`scripts/train_digits.py` makes the files.
"""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from advnoise.models.classifier import Classifier

NAMES = ("digits", "digits-robust")
FOLDER = Path(__file__).with_name("mnist")
HELD_OUT = FOLDER / "held_out.npz"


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
    return Classifier(module, labels, size=28, mean=(0,), std=(1,), name=name, device=device)


def held_out() -> list[tuple[Image.Image, int]]:
    """300 digits with their labels, 30 of each."""
    with np.load(HELD_OUT) as arrays:
        pictures = map(Image.fromarray, arrays["pictures"])
        return list(zip(pictures, arrays["labels"].tolist(), strict=True))
