"""Whether a default result keeps its class when the user's script resizes it another way."""

from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import torch
from PIL import Image
from torchvision.models import ResNet50_Weights
from torchvision.transforms.functional import pil_to_tensor

import advnoise
from benchmarks.cases import cases_of, stock
from benchmarks.report import share, table

PRESET = ResNet50_Weights.IMAGENET1K_V1.transforms()


def _by_pillow(picture: Image.Image, down_first: bool) -> torch.Tensor:
    width, height = (256 * side // min(picture.size) for side in picture.size)
    for size in (picture.width, height) if down_first else (width, picture.height), (width, height):
        picture = picture.resize(size, Image.Resampling.BILINEAR)
    return PRESET(picture)


PIPELINES: dict[str, Callable[[Image.Image], torch.Tensor]] = {
    "a uint8 tensor": lambda picture: PRESET(pil_to_tensor(picture)),
    "a float tensor": lambda picture: PRESET(pil_to_tensor(picture) / 255),
    "Pillow, across first": lambda picture: _by_pillow(picture, down_first=False),
    "Pillow, down first": lambda picture: _by_pillow(picture, down_first=True),
}


def measure(photos: Sequence[Path]) -> str:
    sides = [
        [advnoise.attack(path, cases_of(path)[0].target if targeted else None) for path in photos]
        for targeted in (True, False)
    ]
    rows: list[Sequence[object]] = [["Median L2", *(median(r.l2 for r in side) for side in sides)]]
    for name, pipeline in PIPELINES.items():
        kept = [
            [int(stock()[0](pipeline(r.image)[None]).argmax()) == r.label_index for r in side]
            for side in sides
        ]
        rows.append([f"The same class by {name}", *map(share, kept)])
    return table("In other pipelines", ["", "With a target", "Without"], rows)
