"""A picture as it is stored, and how to show it."""

from dataclasses import dataclass

from PIL import ExifTags, Image

from advnoise.images.colour import Cicp, to_srgb
from advnoise.images.depth import grey_to_8_bits

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Stored:
    image: Image.Image
    orientation: int = 1
    """As EXIF numbers them."""
    colour: bytes | Cicp | None = None
    """An ICC profile or code points. None means sRGB."""

    @property
    def is_plain(self) -> bool:
        """Whether Pillow's `convert("RGB")` alone shows it as it is seen."""
        image = self.image
        deep, turned = image.mode.startswith(("I", "F")), self.orientation in _TURNS
        return not (deep or turned or self.colour or image.has_transparency_data)

    def as_seen(self) -> Image.Image:
        """Upright, 8-bit sRGB and on white. It is `image` itself if that needs no change."""
        image, alpha = self.image, None
        if image.mode.startswith(("I", "F")):
            image = grey_to_8_bits(image)
        if image.has_transparency_data:
            image = image.convert("LA" if image.mode in ("1", "L", "LA", "La") else "RGBA")
            alpha = image.getchannel("A")
        picture = to_srgb(image, self.colour)
        if alpha is not None:
            picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)
        turn = _TURNS.get(self.orientation)
        return picture if turn is None else picture.transpose(turn)


def orientation_of(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # viewers show a picture with unreadable metadata as it is stored
        return 1
