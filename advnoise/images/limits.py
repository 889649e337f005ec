"""What a photo may cost to read, and the ways in which one is refused."""

MAX_BYTES = 100_000_000
MAX_PIXELS = 120_000_000
MIN_SIDE = 16
MAX_ASPECT = 50

# A decoder's work also grows with things that the size of file and picture do not bound.
MAX_PARTS = 100_000
MAX_SCANS = 100
MAX_SCANNED_PIXELS = 25 * MAX_PIXELS
MAX_TILED_PIXELS = 2 * MAX_PIXELS


class Refusal(Exception):
    """Why a photo cannot be used, as a sentence that lacks its subject."""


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


def check_count(count: int, things: str, limit: int = MAX_PARTS) -> None:
    if count > limit:
        raise Refusal(f"has too many {things}; the limit is {limit:,}. Save it again in an editor.")


def check_scans(count: int, pixels: int) -> None:
    """Each scan of a JPEG is a pass over the whole picture, however few bytes it has."""
    check_count(count, "scans", min(MAX_SCANS, MAX_SCANNED_PIXELS // pixels))


def check_tiles(count: int, pixels_each: int, planes: int = 1) -> None:
    """Tiles are decoded whole, also where they reach past the picture's edge."""
    check_count(count * planes, "tiles or strips")
    check_count(count * pixels_each, "pixels in its tiles", MAX_TILED_PIXELS)
