"""Digits, and models built around the plain digit network."""

import numpy as np
import torch
from PIL import Image
from torch import nn

import advnoise
from advnoise.models import mnist
from advnoise.models.sources import digits


def some_digits(count):
    return mnist.held_out()[:count]


def network(name="digits"):
    module = digits.network().requires_grad_(False)
    module.load_state_dict(torch.load(mnist.FOLDER / f"{name}.pt"))
    return module


def classifier(module, labels=tuple("0123456789")):
    return advnoise.Classifier(module, labels, size=28, mean=0, std=1, device="cpu")


class Wrapped(nn.Module):
    def __init__(self, before=torch.clone, after=torch.clone, name="digits"):
        super().__init__()
        self.before, self.network, self.after = before, network(name), after

    def forward(self, batch):
        return self.after(self.network(self.before(batch)))


def pixels(picture):
    opened = picture if isinstance(picture, Image.Image) else Image.open(picture)
    return torch.tensor(np.array(opened))[None, None] / 255


def folder_of(pairs, root, names="0123456789"):
    for number, (picture, label) in enumerate(pairs):
        (root / names[label]).mkdir(parents=True, exist_ok=True)
        picture.save(root / names[label] / f"{number:03}.png")
    return root
