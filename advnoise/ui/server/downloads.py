"""Downloads and loads each model on its own thread, so that a slow Hub delays only its users."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

import huggingface_hub
from tqdm import tqdm

from advnoise.errors import InputError
from advnoise.models.catalogue import TITLES
from advnoise.ui.server import engine
from advnoise.ui.server.menu import MenuModel

LIMIT_SECONDS = 600
STALL_SECONDS = 45
"""The longest wait without progress. Over plain HTTP, the Hub's client reports only every 10 MB."""


class Download:
    def __init__(self, name: str) -> None:
        self._name, self._title = name, TITLES.get(name, name)
        self._moved: float | None = None
        """When bytes last arrived. None unless a transfer is under way."""
        self._bytes, self._total = 0, 0
        self.loaded, self.failure = False, ""
        threading.Thread(target=self._load, name=f"advnoise-load-{name}", daemon=True).start()

    def missing(self, since: float) -> str:
        """A progress message for a visitor who has waited `since` then. Empty once loaded.

        A timeout ends the visitor's wait but not the transfer, so a slow download still finishes.
        """
        if self.failure:
            raise InputError(self.failure)
        if self.loaded:
            return ""
        now, moved = time.monotonic(), self._moved
        size = f"{self._bytes / 1e6:.1f}" + (f" of {self._total / 1e6:.1f}" * bool(self._total))
        if now - since > LIMIT_SECONDS or (moved and now - max(moved, since) > STALL_SECONDS):
            raise InputError(
                f"Gave up waiting for {self._title} after {now - since:.0f} s, at {size} MB: the "
                "download from huggingface.co is too slow. Try later, or choose another model."
            )
        return f"Downloading {self._title}: {size} MB." if moved else f"Loading {self._title}…"

    def _load(self) -> None:
        try:
            models = engine.work().models
            self._fetch(models.weights_file(self._name))
            with engine.in_use():
                models.load_model(self._name)
            self.loaded = True
        except InputError as error:
            self.failure = str(error)
        except Exception as error:  # the Hub's client and the file system raise many types
            self.failure = (
                f"{self._title} could not be downloaded ({type(error).__name__}). "
                "The first use of a model needs a connection to huggingface.co."
            )

    def _fetch(self, weights: tuple[str, str] | None) -> None:
        """Download the weights into the Hub's cache. Loading fetches any other file itself."""
        if weights and not huggingface_hub.try_to_load_from_cache(*weights):
            self._moved = time.monotonic()
            huggingface_hub.hf_hub_download(*weights, tqdm_class=_bar(self._count))
            self._moved = None

    def _count(self, done: int, total: int) -> None:
        """Keep the larger count: Xet reports both the bytes received and the bytes written."""
        self._bytes, self._total = max(done, self._bytes), max(total, self._total)
        self._moved = time.monotonic()


def _bar(count: Callable[[int, int], None]) -> Any:
    class Bar(tqdm):
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)
            self.update(0)

        def update(self, n: float = 1) -> None:
            self.n += n
            count(self.n, self.total or 0)

    return Bar


class Downloads:
    def __init__(self) -> None:
        self._by_name: dict[str, Download] = {}
        self._lock = threading.Lock()

    def start(self, models: Iterable[MenuModel]) -> Callable[[], str]:
        """Start loading. Returns a function that gives a progress message, or raises on failure."""
        names = [model for model in models if isinstance(model, str)]
        with self._lock:
            for name in names:
                if name not in self._by_name or self._by_name[name].failure:
                    self._by_name[name] = Download(name)
            wanted = [self._by_name[name] for name in names]
        since = time.monotonic()
        return lambda: next(filter(None, (one.missing(since) for one in wanted)), "")
