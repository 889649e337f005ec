"""A sticker's files, which both say how wide it prints."""

__lazy_modules__ = ["matplotlib.figure"]

import textwrap
from typing import BinaryIO

from matplotlib.figure import Figure
from PIL import Image

from advnoise.stickers.score import NOT_PRINTED, Score

CM_AN_INCH = 2.54
PAGE_CM = 21.0, 27.9
"""A4's width and Letter's height, so that neither printer has to shrink it."""
TOP_CM = 2.5


def write_png(sticker: Image.Image, width_cm: float, file: BinaryIO) -> None:
    sticker.save(file, "png", dpi=(sticker.width / width_cm * CM_AN_INCH,) * 2)


def advice(width_cm: float, size: float) -> str:
    return (
        f"Printed at 100%, it is {width_cm:g} cm wide. Hold it upright, in a photo that is about "
        f"{width_cm / size:.0f} cm across. {NOT_PRINTED}"
    )


def write_pdf(sticker: Image.Image, score: Score, width_cm: float, file: BinaryIO) -> None:

    wide, high = PAGE_CM
    page = Figure((wide / CM_AN_INCH, high / CM_AN_INCH))
    bottom = 1 - (TOP_CM + width_cm) / high
    axes = page.add_axes(((1 - width_cm / wide) / 2, bottom, width_cm / wide, width_cm / high))
    axes.imshow(sticker, interpolation="none")  # which embeds the pixels as they are
    axes.set_axis_off()
    lines = f"For {score.model}. {score.message}", advice(width_cm, score.size)
    text = "\n\n".join(textwrap.fill(line, 90) for line in lines)
    page.text(0.5, bottom - 1 / high, text, ha="center", va="top", size=10, parse_math=False)
    page.savefig(file, format="pdf")
