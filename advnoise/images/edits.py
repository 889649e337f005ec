"""What happens to pictures when they are shared or defended, by the real codecs and filters."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

from PIL import Image, ImageFilter, ImageOps

Edit = Callable[[Image.Image], Image.Image]
JPEG_MAX_SIDE = 65500
WEBP_MAX_SIDE = 16383


def encode(picture: Image.Image, format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def decode(data: bytes) -> Image.Image:
    picture = Image.open(io.BytesIO(data)).convert("RGB")
    picture.info = {}
    return picture


def within(picture: Image.Image, side: int) -> Image.Image:
    """The picture, shrunk if need be so that its long side is at most `side`."""
    if max(picture.size) <= side:
        return picture
    return ImageOps.contain(picture, (side, side), Image.Resampling.LANCZOS)


def jpeg(picture: Image.Image, quality: int) -> Image.Image:
    return decode(encode(within(picture, JPEG_MAX_SIDE), "jpeg", quality=quality))


def webp(picture: Image.Image, quality: int) -> Image.Image:
    return decode(encode(within(picture, WEBP_MAX_SIDE), "webp", quality=quality))


def resize(
    picture: Image.Image, factor: float, resample: Image.Resampling = Image.Resampling.LANCZOS
) -> Image.Image:
    width, height = (max(int(side * factor), 1) for side in picture.size)
    return picture.resize((width, height), resample)


def crop(picture: Image.Image, share: float) -> Image.Image:
    x, y = (round(side * share) for side in picture.size)
    return picture.crop((x, y, picture.width - x, picture.height - y))


def screenshot(picture: Image.Image, side: int, border: float) -> Image.Image:
    """Resize the short side to `side`, and add a white margin of `border` times that."""
    shown = resize(picture, side / min(picture.size), Image.Resampling.BILINEAR)
    return ImageOps.expand(shown, round(border * side), "white")


JPEG_QUALITIES = (95, 90, 75, 50)
SHARING: dict[str, Edit] = {
    **{f"JPEG {quality}": partial(jpeg, quality=quality) for quality in JPEG_QUALITIES},
    "WebP 80": partial(webp, quality=80),
    "Half size": partial(resize, factor=0.5),
}
CROPS: dict[str, Edit] = {"Crop 3% a side": partial(crop, share=0.03)}
FILTERS: dict[str, Edit] = {
    "Blur, radius 1": lambda picture: picture.filter(ImageFilter.GaussianBlur(1)),
    "Median 3×3": lambda picture: picture.filter(ImageFilter.MedianFilter(3)),
    "5 bits a channel": lambda picture: ImageOps.posterize(picture, 5),
}
EDITS = SHARING | CROPS | FILTERS
CHAT_SIDE = 1600
"""The length to which chat apps shrink a photo."""
