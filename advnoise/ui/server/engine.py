"""The app's only import of torch. It is lazy, so that the page is served before torch loads."""

import atexit
import importlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from types import ModuleType
from typing import Any

EXIT_SECONDS = 10

_start_lock = threading.Lock()
_unfinished: set[threading.Event] = set()


def work() -> ModuleType:
    """`ui/work/`, imported now if need be.

    Two threads that enter torch's circular imports at different places can get half a module.
    Here they all ask for the same package, and Python has each wait until the first is done.
    """
    return importlib.import_module("advnoise.ui.work")


@contextmanager
def in_use() -> Iterator[None]:
    """Delay exit until this block ends. Python aborts if it exits while a daemon is in torch."""
    with _start_lock:
        _unfinished.add(finished := threading.Event())
    try:
        yield
    finally:
        _unfinished.remove(finished)
        finished.set()


@atexit.register
def _close() -> None:
    _start_lock.acquire()
    for finished in _unfinished.copy():
        finished.wait(EXIT_SECONDS)


@dataclass(frozen=True)
class Task:
    """A generator function of `ui/work/`, by name. It is imported when iteration begins."""

    name: str

    def __call__(self, *arguments: Any) -> Iterator[Any]:
        yield from attrgetter(self.name)(work())(*arguments)
