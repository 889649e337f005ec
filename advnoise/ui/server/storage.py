"""The server's private folder for uploads and results, with expiry and disk quotas."""

import contextlib
import hashlib
import os
import secrets
import shutil
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Self

import filelock

from advnoise.ui.server.clients import Client

KEEP_SECONDS = 55 * 60
SWEEP_SECONDS = 30
MAX_TOTAL_BYTES = 5 * 10**9
FILE_OVERHEAD_BYTES = 8192
"""What even an empty file and its folder take on disk."""
PREFIX, LOCK, MARK = "advnoise-", "server.lock", "advnoise-server"


class Storage:
    """A private GRADIO_TEMP_DIR: Gradio serves any file there, and its default folder is shared.

    Files are in `root/network/session/random name/`, so a path says whose quota it counts towards.
    """

    def __enter__(self) -> Self:
        self._parent = os.environ.get("GRADIO_TEMP_DIR")
        if self._parent:
            Path(self._parent).mkdir(parents=True, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(prefix=PREFIX, dir=self._parent or None)).resolve()
        self._lock = filelock.FileLock(self.root / LOCK, thread_local=False)
        self._lock.acquire()  # the OS releases the lock even if this process is killed
        (self.root / MARK).touch()  # after locking: a mark with a free lock means a dead server
        os.environ["GRADIO_TEMP_DIR"] = str(self.root)
        self._salt = secrets.token_bytes(16)
        self._closed, self._grown = threading.Event(), threading.Event()
        self._sweep_dead_servers()
        threading.Thread(target=self._sweep_until_closed, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._grown.set()  # which wakes the sweeper
        os.environ["GRADIO_TEMP_DIR"] = self._parent or ""
        self._lock.release()  # first, as Windows deletes no open file
        shutil.rmtree(self.root, ignore_errors=True)

    def new_folder(self, client: Client) -> Path:
        """A folder with an unguessable name. Anyone who knows the name can download from it."""
        network, session = (
            hashlib.blake2s(ascii(owner).encode(), key=self._salt, digest_size=4).hexdigest()
            for owner in (client.network, client.session)
        )
        folder = self.root / network / session / secrets.token_hex(16)
        folder.mkdir(parents=True)
        return folder

    def holds(self, path: object) -> bool:
        """Whether the path, which need not exist, is in a folder from `new_folder`."""
        if not isinstance(path, str) or "\0" in path:
            return False
        return self.root in Path(os.path.normpath(path)).parents[3:]

    def sweep_soon(self) -> None:
        self._grown.set()

    def sweep(self) -> None:
        """Delete expired files and, while over the size limit, the heaviest user's oldest ones."""
        kept: dict[Path, list[tuple[float, int, Path]]] = {}
        for parent, folders, names in os.walk(self.root, topdown=False):
            for path in (Path(parent, name) for name in folders + names):
                with contextlib.suppress(OSError):  # gone already, or still in use
                    status = path.stat()
                    if time.time() - status.st_mtime > KEEP_SECONDS:
                        if path.name not in (LOCK, MARK) or path.parent != self.root:
                            path.rmdir() if path.is_dir() else path.unlink()
                    elif path.is_file() and self.holds(str(path)):
                        session = Path(*path.relative_to(self.root).parts[:2])
                        size = status.st_size + FILE_OVERHEAD_BYTES
                        kept.setdefault(session, []).append((status.st_mtime, size, path))
        _trim(kept)

    def _sweep_dead_servers(self) -> None:
        for mark in self.root.parent.glob(f"{PREFIX}*/{MARK}"):
            with contextlib.suppress(OSError):  # its server is running, or another user owns it
                if mark.parent != self.root and not mark.parent.is_symlink():
                    with filelock.FileLock(mark.with_name(LOCK), blocking=False):
                        pass
                    shutil.rmtree(mark.parent)

    def _sweep_until_closed(self) -> None:
        while not self._closed.wait(1):
            if not self._grown.wait(SWEEP_SECONDS - 1):
                self._sweep_dead_servers()
            self._grown.clear()
            self.sweep()


def _trim(files_by_session: dict[Path, list[tuple[float, int, Path]]]) -> None:
    networks, sessions = Counter[Path](), Counter[Path]()
    for session, files in files_by_session.items():
        files.sort(reverse=True)
        sessions[session] = sum(size for _, size, _ in files)
        networks[session.parent] += sessions[session]
    while networks.total() > MAX_TOTAL_BYTES:
        session = max(sessions, key=lambda one: (networks[one.parent], sessions[one]))
        _, size, path = files_by_session[session].pop()
        networks[session.parent] -= size
        sessions[session] -= size
        with contextlib.suppress(OSError):
            path.unlink()
