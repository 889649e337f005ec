"""Conversion to sRGB, from an ICC profile or from the code points of ITU-T H.273."""

import io
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from advnoise.images.limits import Refusal, Unsupported

# The x and y of red, green and blue. All of these have the white of sRGB.
_SRGB = ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060))
_SMPTE_C = ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070))
_PRIMARIES = {
    **dict.fromkeys((0, 1, 2), _SRGB),  # 0 and 2 are "not stated"
    5: ((0.640, 0.330), (0.290, 0.600), (0.150, 0.060)),  # BT.601, 625 lines
    **dict.fromkeys((6, 7), _SMPTE_C),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),  # Display P3
    22: ((0.630, 0.340), (0.295, 0.605), (0.155, 0.077)),  # EBU 3213
}
_D65 = (0.3127, 0.3290)
_SHOWN_AS_SRGB = (0, 1, 2, 6, 7, 11, 12, 13, 14, 15)  # sRGB's curve, and video's near relatives
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}
_HDR = {16: "PQ", 18: "HLG"}
_LINEAR_STEPS = 65535


@dataclass(frozen=True)
class Cicp:
    """A colour space by number, as in HEIF's and AVIF's nclx box and PNG's cICP chunk."""

    primaries: int
    transfer: int
    full_range: bool = True

    def __post_init__(self) -> None:
        if self.transfer in _HDR:
            raise Refusal(
                f"is an HDR picture ({_HDR[self.transfer]}), which each viewer maps to ordinary "
                "colours in its own way. Export it as an SDR picture in sRGB."
            )
        if self.primaries not in _PRIMARIES:
            raise Unsupported(f"in a colour space with CICP primaries {self.primaries}")
        if self.transfer not in (*_SHOWN_AS_SRGB, *_GAMMAS):
            raise Unsupported(f"in a colour space with CICP transfer function {self.transfer}")


def colour_in(info: Mapping[Any, Any]) -> bytes | Cicp | None:
    """The colour space in the `info` of Pillow or pillow-heif."""
    if isinstance(code_points := info.get("cicp"), bytes):  # in PNG they outrank a profile
        primaries, transfer, _, full_range = code_points
        return Cicp(primaries, transfer, bool(full_range))
    if isinstance(profile := info.get("icc_profile"), bytes) and profile:
        return profile
    if nclx := info.get("nclx_profile"):  # its matrix and range are the decoder's to apply
        return Cicp(nclx["color_primaries"], nclx["transfer_characteristics"])
    return None


def to_srgb(image: Image.Image, colour: bytes | Cicp | None) -> Image.Image:
    if isinstance(colour, Cicp):
        return _by_code_points(_rgb(image), colour)
    return _by_profile(image, colour) if colour else _rgb(image)


def _rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def _by_profile(image: Image.Image, profile: bytes) -> Image.Image:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        grey = image.mode in ("1", "L", "LA") and source.profile.xcolor_space == "GRAY"
        mode = "L" if grey else "CMYK" if image.mode == "CMYK" else "RGB"
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):  # viewers ignore a broken profile, too
        return _rgb(image)
    if mode == "RGB" and _changes_nothing(transform):
        return _rgb(image)
    return transform.apply(image if image.mode == mode else image.convert(mode))


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    """Whether the profile is one of the many spellings of sRGB, which need no conversion."""
    colours = np.array([list(itertools.product(range(0, 256, 51), repeat=3))], np.uint8)
    converted = np.asarray(transform.apply(Image.fromarray(colours)), np.int16)
    return bool(np.abs(converted - colours).max() <= 2)


def _by_code_points(image: Image.Image, space: Cicp) -> Image.Image:
    """Decode to linear light, change the primaries, clip, and encode as IEC 61966-2-1 does."""
    primaries, gamma = _PRIMARIES[space.primaries], _GAMMAS.get(space.transfer)
    if primaries == _SRGB and gamma is None and space.full_range:
        return image
    black, white = (0, 255) if space.full_range else (16, 235)
    signal = ((np.arange(256) - black) / (white - black)).clip(0, 1)
    srgb_light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    decoded = (signal**gamma if gamma else srgb_light).astype(np.float32) * _LINEAR_STEPS
    matrix = np.linalg.solve(_to_xyz(_SRGB), _to_xyz(primaries)).T.astype(np.float32)
    light = np.linspace(0, 1, _LINEAR_STEPS + 1)
    encoded = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    levels = (encoded * 255).round().astype(np.uint8)
    pixels = np.array(image)
    for row in pixels:  # a whole photo in floats would take gigabytes
        row[:] = levels[(decoded[row] @ matrix).clip(0, _LINEAR_STEPS).astype(np.uint16)]
    return Image.fromarray(pixels)


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> np.ndarray:
    *columns, white = ((x / y, 1, (1 - x - y) / y) for x, y in (*primaries, _D65))
    unscaled = np.array(columns).T
    return unscaled * np.linalg.solve(unscaled, white)
