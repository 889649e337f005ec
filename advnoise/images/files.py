"""Atomic file writes, and the names of input and output files."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from advnoise.errors import InputError
from advnoise.images.formats import FORMATS

RESULT_MARK = ".adv"
PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif"),
    *(".heic", ".heif", ".hif", ".gif", ".bmp", ".tif", ".tiff"),
}

_CLUTTER = {
    *("@eadir", "@__thumb", "@recycle", "#recycle", "#snapshot", "__macosx", "lost+found"),
    *("$recycle.bin", "system volume information", "thumbs.db", "desktop.ini"),
}
"""What NAS boxes, archivers and file managers add to a folder, often with copies of its photos."""


class NameTaken(InputError):
    """A file was not written, because another has its name."""


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_hidden(path.name))


def same_name(one: Path, other: Path) -> bool:
    """Windows and macOS take two names that differ in case alone for one."""
    return str(one.resolve()).casefold() == str(other.resolve()).casefold()


def check_figure_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f'Cannot save a figure as "{path.name}": use .png or .pdf.')


def result_name(photo: Path, format: str) -> str:
    stem = os.fsencode(photo.stem)[:200].decode(errors="ignore")  # names are limited to 255 bytes
    return f"{stem}{RESULT_MARK}{FORMATS[format].suffix}"


@contextmanager
def whole_file(path: Path, overwrite: bool = True) -> Iterator[BinaryIO]:
    """A file that appears at `path` only once all of it is written.

    Without `overwrite`, a file that is there by then stays, and `NameTaken` is raised.
    """
    partial = partial_in(path.parent)
    try:
        file = partial.open("xb")
        try:
            with file:
                yield file
            if overwrite:
                partial.replace(path)
            else:
                _name_if_free(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except FileExistsError:
        raise NameTaken(f'"{path}" exists.') from None
    except OSError as error:
        raise InputError(f'Cannot write "{path}": {error.strerror or error}.') from error


def partial_in(folder: Path) -> Path:
    return folder / f".advnoise-{secrets.token_hex(6)}.part"


def _name_if_free(partial: Path, path: Path) -> None:
    """Rename without overwriting. If several writers race for the name, only one succeeds."""
    if os.name == "nt":
        partial.rename(path)  # which never replaces a file there
        return
    try:
        os.link(partial, path)
    except FileExistsError:
        raise
    except OSError:  # FAT and many network drives have no hard links: claim the name, then fill it
        path.touch(exist_ok=False)
        try:
            partial.replace(path)
        finally:
            if partial.exists():
                path.unlink()


def as_path(path: str | os.PathLike[str]) -> Path:
    """With `~` or `~user` expanded. A name such as `~draft.jpg` is only a name."""
    path = Path(path)
    if len(path.parts) == 1 and path.name != "~":
        return path
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises for an unknown user
