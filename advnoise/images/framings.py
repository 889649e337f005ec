"""Other ways to fit a photo to a model's input: other crops, a squash, a screenshot's border."""

from dataclasses import dataclass

from PIL import Image

Size = tuple[int, int]


@dataclass(frozen=True)
class Framing:
    """A window on the photo, which is resized to the model's input."""

    zoom: float = 1.0
    """The window's share of the short side or, when squashed, of both. Over 1 adds a border."""
    squashed: bool = False
    shift: tuple[float, float] = (0.0, 0.0)
    """Right and down, as shares of the window."""
    border: int = 255
    """The grey around the photo."""
    resample: Image.Resampling = Image.Resampling.BILINEAR

    def window(self, size: Size) -> tuple[int, int, int, int]:
        """Left, top, right and bottom. It may reach past the photo."""
        sides = size if self.squashed else (min(size),) * 2
        width, height = (max(round(self.zoom * side), 1) for side in sides)
        left = round((size[0] - width) / 2 + self.shift[0] * width)
        top = round((size[1] - height) / 2 + self.shift[1] * height)
        return left, top, left + width, top + height

    def __call__(self, size: Size, picture: Image.Image) -> Image.Image:
        left, top, right, bottom = window = self.window(picture.size)
        if min(left, top) >= 0 and right <= picture.width and bottom <= picture.height:
            return picture.resize(size, self.resample, window)
        page = Image.new("RGB", (right - left, bottom - top), (self.border,) * 3)
        page.paste(picture, (-left, -top))
        return page.resize(size, self.resample)


FRAMINGS = {
    "Short side to the input's size": Framing(),
    "Short side to 232, crop 224": Framing(224 / 232),
    "Squashed": Framing(squashed=True),
    "Shifted by 3%": Framing(0.875, shift=(0.03, -0.03), resample=Image.Resampling.BICUBIC),
}
"""Each is in place of the model's own resize and crop."""
