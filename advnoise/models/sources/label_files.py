"""A file of class names."""

import json
from pathlib import Path
from typing import Any

from advnoise.errors import InputError


def read_labels(path: Path) -> Any:
    """One name a line or, in a .json file, a list or a dict."""
    try:
        if path.suffix.lower() != ".json":
            return [
                line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()
            ]
        found = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f'The labels "{path}" cannot be read: {error.strerror}.') from error
    except ValueError as error:
        raise InputError(f'The labels "{path}" are not UTF-8 text or JSON: {error}') from error
    if not isinstance(found, list | dict):
        raise InputError(f'"{path}" must hold a list of names, or a dict of names and numbers.')
    return found.get("id2label", found) if isinstance(found, dict) else found
