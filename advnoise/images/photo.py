"""From a file as people bring it to the picture that they see: upright, 8-bit, sRGB."""

import io
import itertools
import os
import warnings
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from advnoise.errors import InputError

pi_heif.register_heif_opener()

Photo = str | os.PathLike[str] | Image.Image

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
MAX_BYTES = 100_000_000
MAX_PIXELS = 120_000_000
MIN_SIDE = 16
MAX_ASPECT = 50

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def load_photo(photo: Photo) -> Image.Image:
    """A new RGB image without metadata: first frame, upright, sRGB, transparency on white."""
    if not isinstance(photo, str | os.PathLike | Image.Image):
        raise InputError(f"A photo is a path or a PIL image, not {type(photo).__name__}.")
    name = "The picture" if isinstance(photo, Image.Image) else f'"{Path(photo).name}"'
    try:
        # Pillow warns of sizes and of odd metadata; the size has its own limit here.
        with warnings.catch_warnings(action="ignore"):
            if isinstance(photo, Image.Image):
                return _as_seen(photo, name)
            path = Path(photo).expanduser()
            _check_file(path, name)
            with Image.open(path, formats=FORMATS) as opened:
                return _as_seen(opened, name)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{name} has over {MAX_PIXELS // 10**6} megapixels.") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{name} is not a picture that can be read, or it is cut off or damaged. "
            "Use JPEG, PNG, WebP, AVIF, HEIC, GIF, BMP or TIFF."
        ) from None
    except PermissionError:
        raise InputError(f"{name} cannot be read: permission denied.") from None
    except MemoryError:
        raise InputError(f"{name} is too large for the memory that is free.") from None
    except Exception as error:  # each decoder has its own idea of what to raise
        raise InputError(f"{name} is cut off or damaged ({str(error).strip()}).") from error


def _check_file(path: Path, name: str) -> None:
    if not path.is_file():
        raise InputError(f'"{path}" {"is not a file" if path.exists() else "does not exist"}.')
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{name} is empty.")
    if size > MAX_BYTES:
        raise InputError(f"{name} is {size / 1e6:.1f} MB; the limit is {MAX_BYTES // 10**6} MB.")


def _check_size(width: int, height: int, name: str) -> None:
    size = f"{name} is {width}×{height} pixels"
    if width * height > MAX_PIXELS:
        raise InputError(f"{size}; the limit is {MAX_PIXELS // 10**6} megapixels.")
    if min(width, height) < MIN_SIDE:
        raise InputError(f"{size}; each side needs at least {MIN_SIDE}.")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise InputError(f"{size}; its aspect ratio is past {MAX_ASPECT}:1. Crop it.")


def _as_seen(image: Image.Image, name: str) -> Image.Image:
    _check_size(*image.size, name)
    image.load()
    turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _to_8_bits(image)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("1", "L", "LA", "La") else "RGBA")
        alpha = image.getchannel("A")
    picture = _to_srgb(image, profile)
    if alpha is not None:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)
    if turn is not None:
        picture = picture.transpose(turn)
    picture.info = {}
    return picture


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey down; `convert` would clip nearly all of it to white."""
    values = np.asarray(image)
    if image.mode == "F":
        white = 1 if np.nanmax(values) <= 1 else 255
    elif image.mode == "I":  # 32 bits of room, for data of any depth
        white = next(top for top in (255, 65535, 2**31 - 1) if values.max() <= top)
    else:
        white = 65535
    levels = np.nan_to_num(values * np.float32(255 / white)).round().clip(0, 255)
    grey = Image.fromarray(levels.astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if not profile:
        return image.convert("RGB")
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        grey = image.mode in ("1", "L", "LA") and source.profile.xcolor_space == "GRAY"
        mode = "L" if grey else "CMYK" if image.mode == "CMYK" else "RGB"
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):  # viewers ignore a profile that does not fit, too
        return image.convert("RGB")
    if mode == "RGB" and _changes_nothing(transform):
        return image.convert("RGB")
    return transform.apply(image.convert(mode))


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    """Whether the profile is one of the many spellings of sRGB, which need no conversion."""
    colours = np.array([list(itertools.product(range(0, 256, 51), repeat=3))], np.uint8)
    converted = np.asarray(transform.apply(Image.fromarray(colours)), np.int16)
    return bool(np.abs(converted - colours).max() <= 2)
