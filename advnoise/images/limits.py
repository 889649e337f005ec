"""Limits on a photo's size, and the errors for photos that cannot be read."""

MAX_BYTES = 100_000_000
MAX_PIXELS = 120_000_000
MIN_SIDE = 16
MAX_ASPECT = 50


class Refusal(Exception):
    """Why a photo cannot be used. The caller puts the photo's name before the text."""


class Damaged(Refusal):
    def __init__(self, detail: str = "part of the picture is missing") -> None:
        super().__init__(f"is cut off or damaged ({detail}).")


class Unsupported(Refusal):
    def __init__(self, layout: str) -> None:
        super().__init__(
            f"is {layout}, which cannot be read. Export it as an ordinary PNG or JPEG."
        )


def check_bytes(count: int) -> None:
    if count == 0:
        raise Refusal("is empty.")
    if count > MAX_BYTES:
        raise Refusal(f"is too large; the limit is {MAX_BYTES // 10**6} MB.")


def check_size(width: int, height: int) -> None:
    size = f"is {width}×{height} pixels"
    if width * height > MAX_PIXELS:
        raise Refusal(f"{size}; the limit is {MAX_PIXELS // 10**6} megapixels.")
    if min(width, height) < MIN_SIDE:
        raise Refusal(f"{size}; each side needs at least {MIN_SIDE}.")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise Refusal(f"{size}; its aspect ratio is past {MAX_ASPECT}:1. Crop it.")
