"""A model that the user's own Python file defines, named as FILE.py:NAME."""

import importlib.util
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

from torch import nn

from advnoise.errors import InputError, first_line
from advnoise.models.classifier import Classifier, Names


def load(source: str, labels: Names, device: str | None, numbers: dict[str, Any]) -> Classifier:
    file, colon, name = source.rpartition(":")
    if not colon or not name.isidentifier():
        raise InputError(f'Say what to take from the file, as in "{source}:model".')
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f'"{file}" does not exist.')
    try:
        # The script may parse arguments of its own, and would refuse ours.
        with patch.object(sys, "argv", [file]):
            defined = _run(path)
            if name not in defined:
                raise InputError(f'"{file}" defines no "{name}".')
            found = defined[name]
            if isinstance(found, type):
                raise InputError(f'"{name}" is a class, without weights. Name the trained model.')
            if callable(found) and not isinstance(found, nn.Module):
                found = found()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f'"{source}" failed: {type(error).__name__}: {first_line(error)}'
        ) from error
    if isinstance(found, nn.Module):
        # A script that defines a module mostly defines these beside it.
        names, transform = labels or defined.get("labels"), defined.get("transform")
        found = Classifier(found, names, transform, **numbers, device=device)
    elif not isinstance(found, Classifier):
        kind = type(found).__name__
        raise InputError(f'"{source}" gives {kind}, not a Classifier, a BlackBox or a module.')
    elif numbers:
        raise InputError(f'"{source}" has its own preprocessing: leave out {", ".join(numbers)}.')
    elif labels:
        found = found.relabelled(labels)
    return found.with_default_name(f"{path.name}:{name}").changed(source=("--model", source))


def _run(path: Path) -> dict[str, Any]:
    """Import the file, which skips its `__main__` block and lets it import files beside it."""
    spec: Any = importlib.util.spec_from_file_location(f"advnoise_script_{path.stem}", path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))
    spec.loader.exec_module(module)
    return vars(module)
