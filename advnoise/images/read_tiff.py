"""TIFF: Pillow gets the tags that make the picture, if it reads their layout right."""

import io
import math

from PIL import TiffImagePlugin as tiff

from advnoise.images import limits
from advnoise.images.colour import colour_in
from advnoise.images.limits import Damaged, Unsupported
from advnoise.images.stored import ORIENTATION, Stored, decode, orientation_in
from advnoise.images.tiff_directory import Directory, Tags

_PIECES = (tiff.STRIPOFFSETS, tiff.STRIPBYTECOUNTS, tiff.TILEOFFSETS, tiff.TILEBYTECOUNTS)
_LAYOUT = {
    *_PIECES,
    *(tiff.IMAGEWIDTH, tiff.IMAGELENGTH, tiff.ROWSPERSTRIP, tiff.TILEWIDTH, tiff.TILELENGTH),
    *(tiff.BITSPERSAMPLE, tiff.SAMPLESPERPIXEL, tiff.SAMPLEFORMAT, tiff.EXTRASAMPLES),
    *(tiff.PHOTOMETRIC_INTERPRETATION, tiff.COLORMAP, tiff.PLANAR_CONFIGURATION, tiff.FILLORDER),
    *(tiff.COMPRESSION, tiff.PREDICTOR, tiff.JPEGTABLES, 292, 293),  # and the options of fax
    *range(512, 533),  # old-style JPEG, and YCbCr
}
_SUBFILE_TYPE, _INK_SET, _DNG_VERSION = 254, 332, 50706
_SMALL = (_SUBFILE_TYPE, ORIENTATION, _INK_SET, _DNG_VERSION)
_UNCOMPRESSED, _JPEG, _YCBCR = 1, 7, 6
_COMMON_CODECS = (1, 2, 3, 4, 5, 7, 8, 32773, 32946, 34925, 50000)
_COLOURS = {0: "grey", 1: "grey", 2: "RGB", 3: "palette", 5: "CMYK", 6: "YCbCr", 8: "Lab"}
_NUMBERS = {1: "unsigned", 2: "signed", 3: "floating-point"}


def read(data: bytes) -> Stored:
    directory = Directory(data)
    tags = directory.tags(_wanted(directory))
    if _DNG_VERSION in tags or tags.get(_SUBFILE_TYPE) == 1:
        raise Unsupported("a camera's raw file, or a TIFF whose first picture is only a preview")
    _check_pieces(tags, data)
    _check_layout(tags)
    file = io.BytesIO(directory.file_with(_LAYOUT))
    try:
        image = tiff.TiffImageFile(file)
    except SyntaxError as error:
        raise Unsupported(_describe(tags)) from error
    try:
        decode(image, file.read)
    except (ValueError, OSError) as error:
        # A ValueError is a layout that Pillow cannot unpack. libtiff may lack the rarer codecs.
        if isinstance(error, OSError) and tags.get(tiff.COMPRESSION, 1) in _COMMON_CODECS:
            raise
        raise Unsupported(_describe(tags)) from error
    if image.palette and max(tags[tiff.COLORMAP]) < 256:  # as libtiff, take it for an 8-bit map
        image.putpalette(tags[tiff.COLORMAP], "RGB;L")
    xmp = tags.get(tiff.XMP)
    in_xmp = orientation_in({"xmp": xmp}) if isinstance(xmp, bytes) else 1
    colour = colour_in({"icc_profile": tags.get(tiff.ICCPROFILE)})
    return Stored(image, tags.get(ORIENTATION, in_xmp), colour)


def _wanted(directory: Directory) -> set[int]:
    """The layout, and such metadata as decides how the picture is shown and can be read."""
    wanted = set(_LAYOUT)
    for entry in directory.entries.values():
        if not directory.holds(entry):
            if entry.tag in (*_LAYOUT, tiff.ICCPROFILE):
                raise Damaged
        elif entry.tag in _LAYOUT:
            things = "tiles or strips" if entry.tag in _PIECES else f"values in tag {entry.tag}"
            limits.check_count(entry.values, things)
        elif (entry.tag in (tiff.XMP, tiff.ICCPROFILE) and entry.size == entry.values) or (
            entry.tag in _SMALL and entry.size <= 4
        ):
            wanted.add(entry.tag)
    return wanted


def _check_pieces(tags: Tags, data: bytes) -> None:
    """Refuse strips or tiles that are missing, or that cost more than the picture's size says."""
    width, height = tags[tiff.IMAGEWIDTH], tags[tiff.IMAGELENGTH]
    limits.check_size(width, height)
    across = tags.get(tiff.TILEWIDTH, width)
    down = tags.get(tiff.TILELENGTH) or min(tags.get(tiff.ROWSPERSTRIP) or height, height)
    count = math.ceil(width / across) * math.ceil(height / down)
    planes = tags.get(tiff.SAMPLESPERPIXEL, 1) if _is_planar(tags) else 1
    limits.check_tiles(count, across * down, planes)

    starts = tags.get(tiff.STRIPOFFSETS) or tags.get(tiff.TILEOFFSETS, ())
    lengths = tags.get(tiff.STRIPBYTECOUNTS) or tags.get(tiff.TILEBYTECOUNTS, ())
    compression = tags.get(tiff.COMPRESSION, _UNCOMPRESSED)
    if compression == _UNCOMPRESSED:  # Pillow draws what is listed, and disregards the lengths
        if len(starts) != count * planes:
            raise Damaged(f"it lists {len(starts)} of {count * planes} strips or tiles")
        if 0 in starts:
            raise Unsupported("a sparse TIFF")
        return
    pieces = [(start, start + length) for start, length in zip(starts, lengths, strict=False)]
    if any(end > len(data) for _, end in pieces):
        raise Damaged
    if 0 in lengths:
        raise Unsupported("a sparse TIFF")
    limits.check_count(sum(lengths), "bytes in its tiles or strips", 2 * limits.MAX_BYTES)
    if compression == _JPEG:
        scans = max((data.count(b"\xff\xda", *piece) for piece in pieces), default=0)
        limits.check_scans(scans, width * height)


def _check_layout(tags: Tags) -> None:
    """Refuse what Pillow opens, but then reads wrongly or takes for damage."""
    compression = tags.get(tiff.COMPRESSION, _UNCOMPRESSED)
    if compression not in tiff.COMPRESSION_INFO:
        raise Unsupported(f"a TIFF with compression {compression}")
    if tags.get(_INK_SET, 1) != 1:
        raise Unsupported("a TIFF with inks other than CMYK")
    bits, number = tags.get(tiff.BITSPERSAMPLE, (1,))[0], tags.get(tiff.SAMPLEFORMAT, (1,))[0]
    if (number, bits) == (2, 8):
        raise Unsupported(_describe(tags))
    if compression == _UNCOMPRESSED and tags.get(tiff.PHOTOMETRIC_INTERPRETATION) == _YCBCR:
        subsampled = tags.get(tiff.YCBCRSUBSAMPLING, (2, 2)) != (1, 1)
        if tags.get(tiff.SAMPLESPERPIXEL) == 3 and (subsampled or tags.get(532, (0,))[0] != 0):
            raise Unsupported("an uncompressed YCbCr TIFF that is subsampled or has video levels")


def _is_planar(tags: Tags) -> bool:
    return tags.get(tiff.PLANAR_CONFIGURATION) == 2


def _describe(tags: Tags) -> str:
    bits, number = tags.get(tiff.BITSPERSAMPLE, (1,))[0], tags.get(tiff.SAMPLEFORMAT, (1,))[0]
    colour = tags.get(tiff.PHOTOMETRIC_INTERPRETATION, 0)
    compression = tiff.COMPRESSION_INFO[tags.get(tiff.COMPRESSION, _UNCOMPRESSED)]
    return (
        f"a {_COLOURS.get(colour, f'photometric {colour}')} TIFF with "
        f"{tags.get(tiff.SAMPLESPERPIXEL, 1)} × {bits}-bit {_NUMBERS.get(number, 'complex')} "
        f"samples{' in separate planes' if _is_planar(tags) else ''} "
        f"({compression.removeprefix('tiff_').replace('raw', 'uncompressed')})"
    )
