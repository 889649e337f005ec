"""Pillow's TIFF reader, made to refuse the layouts that it would open and then read wrongly."""

import io

from PIL import Image
from PIL import TiffImagePlugin as tiff

from advnoise.images.limits import Damaged, Unsupported

_SUBFILE_TYPE, _INK_SET, _DNG_VERSION, _YCBCR = 254, 332, 50706, 6


class Tiff(tiff.TiffImageFile):
    def __init__(self, file: io.BytesIO) -> None:
        try:
            super().__init__(file)
        except SyntaxError as error:
            if isinstance(error.__cause__, KeyError) and str(error).isdigit():
                raise Unsupported(f"a TIFF with compression {error}") from error
            raise

    def getexif(self) -> Image.Exif:
        if not isinstance(self.info.get("xmp", b""), bytes):  # Pillow would fail to open the file
            self.info["xmp"] = b""
        return super().getexif()

    def check(self, file_bytes: int) -> None:
        tags, uncompressed = self.tag_v2, self.info["compression"] == "raw"
        starts = tags.get(tiff.STRIPOFFSETS) or tags.get(tiff.TILEOFFSETS, ())
        lengths = tags.get(tiff.STRIPBYTECOUNTS) or tags.get(tiff.TILEBYTECOUNTS, ())
        if _DNG_VERSION in tags or tags.get(_SUBFILE_TYPE) == 1:
            raise Unsupported("a camera's raw file, or a TIFF whose first picture is a preview")
        if self.info["compression"] == "webp":
            raise Unsupported("a TIFF with WebP compression")
        if 0 in (starts if uncompressed else lengths):
            raise Unsupported("a sparse TIFF")
        if tags.get(_INK_SET, 1) != 1:
            raise Unsupported("a TIFF with inks other than CMYK")
        if self.mode == "L" and 2 in tags.get(tiff.SAMPLEFORMAT, ()):
            raise Unsupported("a TIFF with 8-bit signed samples")
        if uncompressed and tags.get(tiff.PHOTOMETRIC_INTERPRETATION) == _YCBCR:
            subsampled = tags.get(tiff.YCBCRSUBSAMPLING) != (1, 1)
            if self.mode != "L" and (subsampled or tags.get(tiff.REFERENCEBLACKWHITE, (0,))[0]):
                raise Unsupported("a subsampled or video-range YCbCr TIFF without compression")
        if uncompressed:  # Pillow draws the pieces that are listed, and leaves the rest black
            boxes = (tile.extents for tile in self.tile if tile.extents)
            drawn = sum((right - left) * (lower - upper) for left, upper, right, lower in boxes)
            planes = len(self.getbands()) if tags.get(tiff.PLANAR_CONFIGURATION) == 2 else 1
            missing = drawn != self.width * self.height * planes
        else:
            missing = any(sum(piece) > file_bytes for piece in zip(starts, lengths, strict=False))
        if missing or tags.get(tiff.ICCPROFILE) == b"":  # a profile past the file's end is empty
            raise Damaged

    def mend_palette(self) -> None:
        """Like libtiff, take a colour map with no value over 255 for one of 8 bits."""
        if self.palette and max(colours := self.tag_v2[tiff.COLORMAP]) < 256:
            self.putpalette(colours, "RGB;L")
