"""Decoded photos as PPM files beside the originals, and the child process that writes them."""

import json
import sys
from pathlib import Path

from PIL import Image
from PIL.PpmImagePlugin import PpmImageFile

from advnoise.errors import InputError
from advnoise.images.photo import Loaded, read_photo


def serve() -> None:
    """Decode each path on standard input, and print its error message or an empty string."""
    for photo in map(json.loads, sys.stdin):
        try:
            _write(read_photo(photo), photo)
            cause = ""
        except InputError as refusal:
            cause = str(refusal)
        except OSError as error:
            cause = f"The server could not store the photo: {error.strerror}."
        print(json.dumps(cause), flush=True)


def read(photo: Path) -> Loaded:
    seen, plain = _paths(photo)
    return Loaded(_pixels(seen), _pixels(plain) if plain.exists() else None)


def _write(loaded: Loaded, photo: Path) -> None:
    seen, plain = _paths(photo)
    loaded.picture.save(seen)
    if loaded.unconverted:
        loaded.unconverted.convert("RGB").save(plain)


def _paths(photo: Path) -> tuple[Path, Path]:
    return Path(f"{photo}.seen.ppm"), Path(f"{photo}.plain.ppm")


def _pixels(path: Path) -> Image.Image:
    with PpmImageFile(path) as file:  # `Image.open` would warn of a large one
        file.load()
    return file
