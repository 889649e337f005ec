"""What a sticker is asked. It needs no torch, so that bad settings are refused at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from advnoise import settings
from advnoise.errors import InputError
from advnoise.labels import Classes, Labels, Target
from advnoise.options import RULES
from advnoise.settings import Setting

SIZE = Setting(
    "size", "Its width, as a share of what the model sees.", 0.32, (0.05, 0.8), (0.1, 0.6, 0.01)
)
ITERATIONS = settings.iterations(300)
WIDTH_CM = Setting("width_cm", "Its width in print.", 8, (1, 18), (1, 18, 0.5))
"""The widest fits both A4 and Letter."""
X, Y = (Setting(name, "A share of the photo.", 0.5, (0, 1), (0, 1, 0.01)) for name in "xy")
ANGLE = Setting("angle", "In degrees, anticlockwise.", 0, (-360, 360), (-180, 180, 1))


@dataclass(frozen=True)
class StickerSettings:
    size: float
    iterations: int
    seed: int

    @classmethod
    def checked(cls, size: object = None, iterations: object = None, seed: object = None) -> Self:
        whole = int(ITERATIONS.checked(iterations)), int(RULES["seed"].checked(seed))
        return cls(SIZE.checked(size), *whole)


def target_of(labels: Labels, target: Target) -> Classes:
    if classes := labels.resolve(target):
        return classes
    raise InputError('A sticker needs a target: a class, or a group such as "dog".')


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f'Cannot save a sticker as "{path.name}": use .png, or .pdf to print it.')
