import contextlib
import os
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx
import pytest

from tests.support import RESNET18


@contextlib.contextmanager
def serving(folder, arguments, **environment):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    environment |= {"GRADIO_TEMP_DIR": str(folder / "files"), "GRADIO_SERVER_PORT": str(port)}
    log, url = folder / "log.txt", f"http://127.0.0.1:{port}"
    with log.open("w") as output:
        command = [sys.executable, *arguments]
        process = subprocess.Popen(
            command, env=os.environ | environment, stdout=output, stderr=output
        )
    try:
        for _ in range(600):
            assert process.poll() is None, log.read_text()
            with contextlib.suppress(httpx.TransportError):
                httpx.get(url)
                break
            time.sleep(0.2)
        yield SimpleNamespace(url=url, log=log, pid=process.pid, port=port, files=folder / "files")
    finally:
        process.terminate()
        process.wait(30)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    arguments = ["-m", "advnoise", "app", "--model", RESNET18]
    with serving(tmp_path_factory.mktemp("server"), arguments) as running:
        yield running
    assert not list(running.files.glob("advnoise-*")), "the server left files behind"
    assert "Traceback" not in running.log.read_text()
