"""Writing files: whole or not at all, and their names."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from advnoise.errors import InputError
from advnoise.images.formats import FORMATS

RESULT_MARK = ".adv"


def check_figure_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f'Cannot save a figure as "{path.name}": use .png or .pdf.')


def result_name(photo: Path, format: str) -> str:
    stem = os.fsencode(photo.stem)[:200].decode(errors="ignore")  # names end at 255 bytes
    return f"{stem}{RESULT_MARK}{FORMATS[format].suffix}"


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path` only once all of it is written."""
    partial = path.with_name(f".advnoise-{secrets.token_hex(6)}.part")
    try:
        file = partial.open("xb")
        try:
            with file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f'Cannot write "{path}": {error.strerror or error}.') from error


def as_path(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser()
