"""The server's one private folder, for uploads and results, and its cleaning."""

import contextlib
import os
import secrets
import shutil
import signal
import tempfile
import threading
import time
from pathlib import Path
from typing import Self

KEEP_SECONDS = 55 * 60
SWEEP_SECONDS = 30
MAX_TOTAL_BYTES = 5 * 10**9


class Storage:
    """Gradio serves and accepts any file in its folder, and its default one is shared."""

    def __enter__(self) -> Self:
        self._parent = os.environ.get("GRADIO_TEMP_DIR")
        if self._parent:
            Path(self._parent).mkdir(parents=True, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(prefix="advnoise-", dir=self._parent)).resolve()
        os.environ["GRADIO_TEMP_DIR"] = str(self.root)
        self._closed = threading.Event()
        threading.Thread(target=self._sweep_until_closed, daemon=True).start()
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that __exit__ runs
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        os.environ["GRADIO_TEMP_DIR"] = self._parent or ""
        shutil.rmtree(self.root, ignore_errors=True)

    def new_folder(self) -> Path:
        """With a name that nobody can guess: knowing it is what lets a visitor read it."""
        folder = self.root / secrets.token_hex(16)
        folder.mkdir()
        return folder

    def sweep(self) -> None:
        """Delete what has expired and, past the limit on their total, the oldest files."""
        found = []
        for parent, folders, names in os.walk(self.root):
            for path in (Path(parent, name) for name in folders + names):
                with contextlib.suppress(FileNotFoundError):
                    status = path.stat()
                    found.append((status.st_mtime, status.st_size, path))
        total = 0
        for written, size, path in sorted(found, reverse=True):
            total += size
            if time.time() - written > KEEP_SECONDS or total > MAX_TOTAL_BYTES:
                with contextlib.suppress(OSError):  # gone already, or a folder still in use
                    path.rmdir() if path.is_dir() else path.unlink()

    def _sweep_until_closed(self) -> None:
        while not self._closed.wait(SWEEP_SECONDS):
            self.sweep()
