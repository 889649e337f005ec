"""How visible a change is, by SSIMULACRA 2 (Sneyers 2022): 100 is identical."""

__lazy_modules__ = ["ssimulacra2"]

import io

from PIL import Image
from ssimulacra2 import compute_ssimulacra2

from advnoise.images.edits import encode, within

SIDE = 768
"""Pictures are compared at most this long, about as a screen shows them."""


def ssimulacra2(photo: Image.Image, picture: Image.Image) -> float:
    files = (io.BytesIO(encode(within(each, SIDE), "bmp")) for each in (photo, picture))
    return float(compute_ssimulacra2(*files))
