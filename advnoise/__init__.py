"""Invisible noise that makes an image classifier see the class you name.

>>> import advnoise
>>> advnoise.attack("cat.jpg", target="goldfish").save("goldfish.png")
"""

import importlib
from typing import TYPE_CHECKING, Any

from advnoise.errors import InputError

if TYPE_CHECKING:
    from advnoise.api import attack, classify, stream
    from advnoise.classifier import Classifier
    from advnoise.photo import load_photo
    from advnoise.result import Result, Step
    from advnoise.robustness import check
    from advnoise.studies import compare, price_of_confidence
    from advnoise.ui import launch

# Imported on first use: torch and gradio take seconds, and `advnoise --help` needs neither.
_HOMES = {
    "attack": "api",
    "classify": "api",
    "stream": "api",
    "Classifier": "classifier",
    "load_photo": "photo",
    "Result": "result",
    "Step": "result",
    "check": "robustness",
    "compare": "studies",
    "price_of_confidence": "studies",
    "launch": "ui",
}

__all__ = [
    "Classifier",
    "InputError",
    "Result",
    "Step",
    "attack",
    "check",
    "classify",
    "compare",
    "launch",
    "load_photo",
    "price_of_confidence",
    "stream",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'advnoise' has no attribute {name!r}")
    return getattr(importlib.import_module(f"advnoise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
