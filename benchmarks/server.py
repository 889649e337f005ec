"""A local server in a process of its own, and a browser, for benchmarks and tests."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx
from gradio_client import Client
from playwright.sync_api import Browser, Playwright

from advnoise.ui import free_port


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    log: Path
    files: Path


def from_elsewhere(address: str | None) -> dict[str, str]:
    """Headers. The server believes a proxy on its own machine about a visitor's address."""
    return {"X-Forwarded-For": address} if address else {}


def api_client(server: Server, downloads: Path, address: str | None = None) -> Client:
    headers = from_elsewhere(address)
    return Client(
        server.url,
        verbose=False,
        download_files=downloads,
        headers=headers,
        analytics_enabled=False,
    )


def chromium(playwright: Playwright) -> Browser:
    flags = ["--disable-background-networking", "--disable-gpu"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@contextlib.contextmanager
def serving(folder: Path, *options: str, **environment: str) -> Iterator[Server]:
    port = free_port()
    log, url = folder / "log.txt", f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "advnoise", "app", "--port", str(port), *options]
    environment = os.environ | environment | {"GRADIO_TEMP_DIR": str(folder / "files")}
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        for _ in range(6000):
            if process.poll() is not None:
                raise RuntimeError(log.read_text())
            with contextlib.suppress(OSError):  # cheaper to try than a request
                socket.create_connection(("127.0.0.1", port)).close()
                httpx.get(url, timeout=60)
                break
            time.sleep(0.02)
        yield Server(url, process.pid, log, folder / "files")
    finally:
        process.terminate()
        process.wait(30)
