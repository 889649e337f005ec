"""Packages that an installation may lack.

They cannot be lazy imports, which Python 3.12 would run at once.
"""

import importlib
from typing import Any

from advnoise.errors import InputError


def require(package: str, extra: str, user: str) -> Any:
    """The package, or an error that says which extra `user` needs."""
    try:
        return importlib.import_module(package)
    except ImportError:
        raise InputError(
            f'{user} needs the {package} package. In the clone, run: pip install ".[{extra}]"'
        ) from None
