"""Small models and photos with known answers, and a judge that uses no advnoise code."""

import copy
import functools
from pathlib import Path

import numpy as np
import open_clip
import timm
import torch
from PIL import Image
from torch import nn

import advnoise

ASSETS = Path(__file__).parent.parent / "assets"
CAT, COFFEE = ASSETS / "cat.png", ASSETS / "coffee.png"
RESNET18 = "resnet18.tv_in1k"
GOLDFISH = 1
SIDE = 32
GRADIENT_METHODS = ["minimal", "gradient-ascent", "cw", "pgd", "deepfool", "fgsm", "pgd-linf"]
ON_PIXELS = {"size": SIDE, "crop_pct": 1, "mean": (0, 0, 0), "std": (1, 1, 1)}


def grey(side=SIDE):
    return Image.new("RGB", (side, side), (128, 128, 128))


def speckled(size, seed=0):
    width, height = size
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    return Image.fromarray(pixels)


def linear(distances=(0.5, 1.0), slopes=(10, 10)):
    """Class 0 wins at `grey()`, and the boundary with class n + 1 is `distances[n]` away."""
    layer = nn.Linear(3 * SIDE * SIDE, 1 + len(distances)).requires_grad_(False)
    directions = torch.randn(layer.weight.shape, generator=torch.Generator().manual_seed(0))
    slope = torch.tensor([0, *slopes])
    layer.weight[:] = nn.functional.normalize(directions) * slope[:, None]
    layer.bias[:] = -slope * torch.tensor([0, *distances]) - layer.weight.sum(1) * 128 / 255
    labels = ["zero", "one", "two"][: 1 + len(distances)]
    return advnoise.Classifier(nn.Sequential(nn.Flatten(), layer), labels, **ON_PIXELS)


def small_network():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, 2),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.Dropout(0.3),
        nn.Flatten(),
        nn.Linear(8 * 15 * 15, 4),
    )


def small_clip(monkeypatch):
    """It stands in for the real one from here on."""
    torch.manual_seed(0)
    vision = {"image_size": 64, "patch_size": 8, "width": 64, "layers": 1}
    text = {"width": 32, "heads": 1, "layers": 1}
    model = open_clip.CLIP(32, vision, text, init_logit_scale=4.6).eval()
    config = {"size": 64, "mean": (0.5,) * 3, "std": (0.1,) * 3, "interpolation": "bicubic"}
    model.visual.preprocess_cfg = config
    monkeypatch.setattr(open_clip, "create_model", lambda _, **__: copy.deepcopy(model))
    return model


@functools.cache
def stock():
    return timm.create_model(RESNET18, pretrained=True).eval()


def independent_probabilities(source):
    """ResNet-18 with ImageNet's preprocessing, written out."""
    picture = (source if isinstance(source, Image.Image) else Image.open(source)).convert("RGB")
    width, height = (256 * side // min(picture.size) for side in picture.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    resized = picture.resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.asarray(resized.crop((left, top, left + 224, top + 224))) / 255
    pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        return stock()(torch.tensor(pixels).float().permute(2, 0, 1)[None]).softmax(1)[0]


def difference(one, other):
    return np.asarray(one, float) - np.asarray(other, float)
