"""A file of class names."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from advnoise.errors import InputError

DELIMITERS = ",;\t: "


def read_labels(path: Path) -> Any:
    """One name a line, with or without its index; in a .json file, a list or a dict."""
    try:
        if path.suffix.lower() != ".json":
            return _from_lines(path.read_text("utf-8-sig").splitlines(), path)
        found = json.loads(path.read_bytes())
    except InputError:
        raise
    except OSError as error:
        raise InputError(f'The labels "{path}" cannot be read: {error.strerror}.') from error
    except (ValueError, csv.Error) as error:
        raise InputError(f'The labels "{path}" are not UTF-8 text or JSON: {error}') from error
    if not isinstance(found, list | dict):
        raise InputError(f'"{path}" must hold a list of names, or a dict of names and numbers.')
    return found.get("id2label", found) if isinstance(found, dict) else found


def _from_lines(lines: Sequence[str], path: Path) -> list[str]:
    lines = [line.strip() for line in lines if line.strip(DELIMITERS).strip()]
    for delimiter in DELIMITERS:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        if numbered := _numbered(rows, delimiter):
            numbers = [number for number, _ in numbered]
            if numbers == list(range(len(numbers))):
                return [name for _, name in numbered]
            if delimiter in ",;\t":  # "1 euro" and "4:3" are names
                raise InputError(
                    f'The rows of "{path}" must be numbered from 0 to {len(numbers) - 1}, as the '
                    "model's outputs are. Or give the names alone, one a line, in that order."
                )
    return lines


def _numbered(rows: list[list[str]], delimiter: str) -> list[tuple[int, str]]:
    """Each row's number and name, in order, if they all have one. A first row may be headings."""
    ends = (0,) if delimiter == " " else (0, -1)  # "class 0" is a name
    for end, body in ((end, body) for end in ends for body in (rows, rows[1:])):
        if len(body) > 1 and all(len(row) > 1 and row[end].strip().isdecimal() for row in body):
            joint = ", " if delimiter == "," else delimiter  # "tench, Tinca tinca", unquoted
            names = [joint.join(filter(None, row[:-1] if end else row[1:])).strip() for row in body]
            return sorted(zip((int(row[end]) for row in body), names, strict=True))
    return []
