"""Decodes each upload once, in a child process with limits on time and memory.

The pixels, or the error message, are stored beside the upload. There they count towards the
visitor's disk quota, and ZeroGPU's forked processes can read them.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

import filelock
import psutil

from advnoise.errors import InputError
from advnoise.images import decoded

SECONDS, SECONDS_A_MEGABYTE, MOST_SECONDS = 8.0, 1.0, 30.0
"""The time limit grows with the file's size, since a valid photo is slow only if it is large."""
MAX_MEMORY_BYTES = 4 * 10**9
AT_ONCE = 3

# multiprocessing and loky would run the user's main script again. And an empty package stands in
# for advnoise, which on Python 3.12 would import torch and Gradio.
_PROGRAM = """
import sys
sys.modules["advnoise"] = package = type(sys)("advnoise")
package.__path__ = sys.argv[1:]
from advnoise.images.decoded import serve
serve()
"""


class Decoders:
    """A pool of decoder processes. Starting one takes longer than decoding an ordinary photo."""

    def __init__(self) -> None:
        self._free = queue.LifoQueue[subprocess.Popen[str] | None]()
        for _ in range(AT_ONCE):
            self._free.put(None)

    def __enter__(self) -> None:
        self._free.put(self._free.get() or _start())

    def __exit__(self, *_: object) -> None:
        for child in [self._free.get() for _ in range(AT_ONCE)]:
            if child:
                _end(child)
            self._free.put(None)

    def decode(self, upload: Path) -> None:
        """Decode the upload for `decoded.read`, or raise an InputError that says why it failed."""
        refusal = Path(f"{upload}.refusal")
        with filelock.FileLock(f"{upload}.lock"):
            if not refusal.exists():
                refusal.write_text(self._ask(upload), "utf-8")
        if cause := refusal.read_text("utf-8"):
            raise InputError(cause)

    def _ask(self, upload: Path) -> str:
        seconds = min(SECONDS + SECONDS_A_MEGABYTE * upload.stat().st_size / 10**6, MOST_SECONDS)
        child = self._free.get()
        try:
            child = child if child and child.poll() is None else _start()
            assert child.stdin and child.stdout
            deadline, timer = time.monotonic() + seconds, threading.Timer(seconds, child.kill)
            print(json.dumps(str(upload)), file=child.stdin, flush=True)
            timer.start()
            answer = child.stdout.readline()
            timer.cancel()
            if answer:
                return json.loads(answer)
            _end(child)
        finally:
            self._free.put(child)
        slow = time.monotonic() >= deadline
        fault = f"takes over {seconds:.0f} seconds to read" if slow else "made the decoder crash"
        return f'"{upload.name}" {fault}. Save it again in an editor.'


def _start() -> subprocess.Popen[str]:
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, Path(decoded.__file__).parents[1]],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # decoders' warnings would fill the log
        text=True,
    )
    if psutil.LINUX:
        psutil.Process(child.pid).rlimit(psutil.RLIMIT_DATA, (MAX_MEMORY_BYTES,) * 2)
    return child


def _end(child: subprocess.Popen[str]) -> None:
    with child:
        child.kill()
