"""Which files the command reads, and where it may write."""

import os
from collections.abc import Sequence
from pathlib import Path

import typer

from advnoise.errors import InputError
from advnoise.images import files
from advnoise.images.formats import FORMATS

FORCE_HINT = "Add --force to overwrite it."


def photos_in(arguments: Sequence[Path], skip_results: bool = False) -> list[Path]:
    """The files named, and the pictures directly inside the folders named.

    Subfolders are passed over, with a line on standard error.
    """
    photos = []
    for argument in map(files.as_path, arguments):
        if not os.path.isdir(argument):  # noqa: PTH112 - Path.is_dir raises for overlong names
            photos.append(argument)
            continue
        entries = files.visible(argument)
        subfolders = set(filter(os.path.isdir, entries))
        if count := len(subfolders):
            passed = "1 subfolder" if count == 1 else f"{count} subfolders"
            typer.echo(
                f'Passed over {passed} of "{argument}". Name them to include them.', err=True
            )
        found = [
            path
            for path in entries
            if path.suffix.lower() in files.PICTURE_SUFFIXES
            and path not in subfolders
            and not (skip_results and path.stem.endswith(files.RESULT_MARK))
        ]
        if not found:
            raise InputError(f'The folder "{argument}" has no pictures.')
        photos += found
    return list(dict.fromkeys(photos))


def names_a_file(output: str | None) -> bool:
    if output is None or output.endswith(("/", os.sep)):
        return False
    path = files.as_path(output)
    return bool(path.suffix) and not path.is_dir()


def destinations(photos: Sequence[Path], output: str | None, format: str) -> list[Path]:
    """Where each photo's result goes, in a folder that is known to take files."""
    path = files.as_path(output or ".")
    if names_a_file(output):
        if len(photos) > 1:
            raise InputError(f'"{output}" is one file, for {len(photos)} photos. Name a folder.')
        FORMATS[format].check_name(path)
        check_folder(path.parent)
        return [path]
    check_folder(path, create=True)
    names: dict[str, str] = {}
    for photo in photos:
        name, copy = files.result_name(photo, format), 1
        while name.casefold() in names:  # a.jpg and a.png, or the same name in two folders
            copy += 1
            name = files.result_name(Path(f"{photo.stem[:40]}-{copy}.png"), format)
        names[name.casefold()] = name
    return [path / name for name in names.values()]


def figure_destinations(results: Sequence[Path], report: Path | None) -> list[Path | None]:
    if report is None:
        return [None] * len(results)
    report = files.as_path(report)
    files.check_figure_suffix(report)
    check_folder(report.parent)
    if len(results) > 1:
        return [report.with_stem(f"{report.stem}-{result.stem}") for result in results]
    if files.same_name(report, results[0]):
        raise InputError("The figure and the result cannot have the same name.")
    return [report]


def check_folder(folder: Path, create: bool = False) -> None:
    try:
        if create:
            folder.mkdir(parents=True, exist_ok=True)
        # Not `tempfile`: on Windows it retries almost for ever in a folder that is not writable.
        probe = files.partial_in(folder)
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise InputError(f'Cannot write in the folder "{folder}": {error.strerror}.') from error


def check_free(path: Path, photos: Sequence[Path], force: bool) -> None:
    if not os.path.lexists(path):
        return
    if path.exists() and any(path.samefile(photo) for photo in filter(os.path.exists, photos)):
        raise InputError(f'"{path}" is an input, and is never overwritten. Choose another name.')
    if path.exists() and not path.is_file():
        raise InputError(f'"{path}" exists and is not a file.')
    if not force:
        raise InputError(f'"{path}" exists. {FORCE_HINT}')
