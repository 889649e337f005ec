"""A scene is a real picture with stickers on it, at random places and in random light."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from advnoise.images import edits
from advnoise.models.classifier import Classifier
from advnoise.models.preprocessing import Preprocessing
from advnoise.models.preprocessing.resampling import Size
from advnoise.views import View

SCALE, LIGHT = 0.15, 0.2
"""The most that a sticker's width and brightness are off, as shares."""
TURN_DEGREES = 25
BLUR = 0.7
"""The widest radius, in the scene's pixels."""
QUALITIES = range(75, 96)
FINENESS = 1.5
"""A scene's pixels for each of the model's, so that the model's own resize has work to do."""
FEWEST_PIXELS = 80


@dataclass(frozen=True)
class Placement:
    x: float
    y: float
    """Of the centre. These and the width are in the picture's pixels."""
    width: int
    angle: float = 0
    """In degrees, anticlockwise."""
    light: float = 1
    blur: float = 0

    @property
    def corner(self) -> tuple[int, int]:
        return round(self.x - self.width / 2), round(self.y - self.width / 2)

    def stick(self, sticker: Image.Image, picture: Image.Image) -> None:
        weighted = sticker.convert("RGBa")  # so that no colour leaks out of the transparent corners
        sized = weighted.resize((self.width,) * 2, Image.Resampling.BICUBIC, reducing_gap=2)
        blurred = sized.filter(ImageFilter.GaussianBlur(self.blur))
        turned = blurred.rotate(self.angle, Image.Resampling.BICUBIC).convert("RGBA")
        picture.paste(ImageEnhance.Brightness(turned).enhance(self.light), self.corner, turned)


def seen_box(looks: Sequence[Preprocessing], size: Size) -> tuple[float, float, float, float]:
    """The part of a picture that all of the models look at: left, top, right, bottom."""
    lefts, tops, rights, bottoms = zip(*(look.box(size) for look in looks), strict=True)
    return max(lefts), max(tops), min(rights), min(bottoms)


def seen_width(looks: Sequence[Preprocessing], size: Size) -> float:
    """What a sticker's size is a share of."""
    left, top, right, bottom = seen_box(looks, size)
    return min(right - left, bottom - top)


@dataclass(frozen=True)
class Scene:
    background: Image.Image
    placements: Sequence[Placement]
    quality: int

    def with_sticker(self, sticker: Image.Image) -> Image.Image:
        picture = self.background.copy()
        for placement in self.placements:
            placement.stick(sticker, picture)
        return picture

    def views(self, models: Sequence[Classifier]) -> list[View]:
        jpeg = partial(edits.jpeg, quality=self.quality)
        return [View(f"JPEG {self.quality}", model, (jpeg,)) for model in models]


class Scenes:
    """Draws scenes for these models: expectation over transformation (Athalye et al. 2018)."""

    def __init__(self, looks: Sequence[Preprocessing], size: float) -> None:
        self.size = _scene_size(looks)
        self.width = size * seen_width(looks, self.size)
        """The sticker's, before it is varied."""
        self._box = seen_box(looks, self.size)

    def whole(self, photo: Image.Image) -> Image.Image:
        return ImageOps.fit(photo, self.size)

    def part_of(self, photo: Image.Image, draw: random.Random) -> Image.Image:
        bleed, centre = draw.uniform(0, 0.2), (draw.random(), draw.random())
        return ImageOps.fit(photo, self.size, Image.Resampling.BILINEAR, bleed, centre)

    def draw(self, background: Image.Image, draw: random.Random, across: int = 1) -> Scene:
        """With a sticker in each of `across` × `across` cells."""
        left, top, right, bottom = self._box
        wide, high = (right - left) / across, (bottom - top) / across
        placements = []
        for row, column in (divmod(cell, across) for cell in range(across**2)):
            width = max(round(self.width * draw.uniform(1 - SCALE, 1 + SCALE)), 1)
            x = left + column * wide + draw.uniform(width / 2, wide - width / 2)
            y = top + row * high + draw.uniform(width / 2, high - width / 2)
            angle, light = draw.uniform(-1, 1) * TURN_DEGREES, draw.uniform(1 - LIGHT, 1 + LIGHT)
            placements.append(Placement(x, y, width, angle, light, draw.uniform(0, BLUR)))
        return Scene(background, placements, draw.choice(QUALITIES))


def _scene_size(looks: Sequence[Preprocessing]) -> Size:
    _, height, width = max((look.input_size for look in looks), key=math.prod)
    factor = max(FINENESS, FEWEST_PIXELS / min(height, width))
    size = round(factor * width), round(factor * height)
    for look in looks:
        if tuple(axis.size for axis in look.axes(size)) != look.input_size[1:]:
            return look.input_size[2], look.input_size[1]  # its transform does not resize
    return size
