"""The benchmark's cases, and a judge of saved files that uses no advnoise code."""

import functools
import hashlib
import io
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageOps

MODEL = "resnet50.tv_in1k"
MODELS = [
    MODEL,
    "resnet18.tv_in1k",
    "resnet50.a1_in1k",
    "mobilenetv3_large_100.ra_in1k",
    "efficientnet_b0.ra_in1k",
    "convnext_tiny.fb_in1k",
    "vit_base_patch16_224.augreg2_in21k_ft_in1k",
]
TARGET = "goldfish"
"""For timings. It is the one that the page opens with."""
SIDE = 256
THRESHOLD = 0.9


@dataclass(frozen=True)
class Case:
    """A 256-pixel square, which peers that only take tensors can work on too."""

    name: str
    photo: Image.Image
    label: int
    target: int | None

    @property
    def key(self) -> str:
        return f"{hashlib.sha256(self.photo.tobytes()).hexdigest()[:12]}-{self.target}"


@functools.cache
def stock(name: str = MODEL) -> tuple[torch.nn.Module, Callable[[Image.Image], torch.Tensor]]:
    model = timm.create_model(name, pretrained=True).eval()
    return model, timm.data.create_transform(**timm.data.resolve_model_data_config(model))


def probabilities(picture: Image.Image, name: str = MODEL) -> torch.Tensor:
    model, transform = stock(name)
    with torch.no_grad():
        return model(transform(picture)[None]).softmax(1)[0]


def plain_gradient_seconds(name: str = MODEL) -> float:
    """The unit of time: one pass forward and one back to the input, in the stock model."""
    model, _ = stock(name)
    batch = torch.rand(1, 3, 224, 224, requires_grad=True)
    start = time.perf_counter()
    torch.autograd.grad(model(batch)[0, 0], batch)
    return time.perf_counter() - start


def photo_paths(folder: Path) -> list[Path]:
    suffixes = {".png", ".jpg", ".jpeg", ".webp"}
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in suffixes)


def upright(path: Path) -> Image.Image:
    photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    photo.info.clear()
    return photo


def cases_of(path: Path, targets: int = 1, name: str = MODEL) -> list[Case]:
    """The photo with random targets; every second one is the least likely class left."""
    photo = ImageOps.fit(upright(path), (SIDE, SIDE), Image.Resampling.LANCZOS)
    label, *others = probabilities(photo, name).argsort(descending=True).tolist()
    draw = random.Random(path.stem)
    chosen = [others.pop() if n % 2 else draw.choice(sorted(others)) for n in range(targets)]
    return [Case(path.stem, photo, label, target) for target in chosen]


def judge(
    case: Case, picture: Image.Image, name: str = MODEL, threshold: float = THRESHOLD
) -> tuple[bool, float]:
    """Whether the picture meets the goal once saved and read again, and its L2."""
    file = io.BytesIO()
    picture.save(file, "png", compress_level=1)
    saved = Image.open(file).convert("RGB")
    chances = probabilities(saved, name)
    if case.target is None:
        reached = int(chances.argmax()) != case.label
    else:
        reached = int(chances.argmax()) == case.target and float(chances.max()) >= threshold
    noise = np.asarray(saved, np.float64) - np.asarray(case.photo)
    return reached, float(np.linalg.norm(noise)) / 255 * SIDE / min(saved.size)
