"""Sharing the CPU: no more threads than a container allows, and no busy-waiting under load.

Between two layers, torch's OpenMP threads spin rather than sleep. That saves a quarter of a run on
a quiet machine, but beside a busy program a spinning thread holds the core that another needs. GNU
OpenMP all but stops spinning while it has more threads than there are cores, so we keep idle
threads for as long as other programs are busy. The number of working threads does not change, so
every sum is taken in the same order and a run gives the same file.
"""

import functools
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import joblib
import psutil
import torch

INTERVAL = 0.15
"""Seconds between measurements of the CPU load."""
CROWDED = 0.3
"""The share of a core that other programs must take from us before we stop spinning."""
WORTH_A_THREAD, MOST_AT_ONCE = 500_000, 4
"""The least pixels for which `in_parallel` uses threads, and the most threads that it uses."""


@functools.cache
def limit_threads() -> None:
    """Cap torch's threads at the cores that we may use, unless the user has set their number."""
    usual = psutil.cpu_count(logical=False), psutil.cpu_count()
    if torch.get_num_threads() in usual and not _is_set("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        torch.set_num_threads(min(torch.get_num_threads(), allowed()))


@contextmanager
def making_way() -> Iterator[None]:
    """Within this block, OpenMP stops spinning while other programs are busy."""
    ended = threading.Event()
    with ExitStack() as watching:
        spins = sys.platform == "linux" and not _is_set("OMP_WAIT_POLICY", "GOMP_SPINCOUNT")
        if spins and torch.get_num_threads() > 1:
            cores = psutil.Process().cpu_affinity()
            watching.callback(_started(make_way, len(cores), taken_by_others(cores, ended)).join)
            watching.callback(ended.set)
        yield


def allowed() -> int:
    """The cores that we may use: a container's CPU quota or, on a Space, CPU_CORES."""
    return max(min(joblib.cpu_count(), int(float(os.environ.get("CPU_CORES") or 10**6))), 1)


def in_parallel[Item, Made](
    make: Callable[[Item], Made], items: Iterable[Item], pixels: int
) -> list[Made]:
    """`map`, in threads if the pictures are large. Pillow and NumPy use one core per call."""
    if pixels < WORTH_A_THREAD:
        return list(map(make, items))
    with ThreadPoolExecutor(min(torch.get_num_threads(), MOST_AT_ONCE)) as pool:
        return list(pool.map(make, items))


def _is_set(*names: str) -> bool:
    return any(os.environ.get(name) for name in names)


def make_way(cores: int, loads: Iterable[float]) -> None:
    """Keep idle threads whenever the load of others leaves too few of the cores for ours."""
    quiet, idle = threading.Event(), []
    quiet.set()
    for taken in loads:
        partners = torch.get_num_threads() - 1
        if partners == 0 or taken < cores - partners - 1 + CROWDED:
            quiet.set()
        elif quiet.is_set():
            quiet = threading.Event()
            idle = [
                _started(_hold_idle_threads, quiet) for _ in range(math.ceil(cores / partners) - 1)
            ]
    quiet.set()
    for thread in idle:
        thread.join()


def _started(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(
        None, work, f"advnoise-{work.__name__.lstrip('_')}", arguments, daemon=True
    )
    thread.start()
    return thread


def taken_by_others(cores: list[int], ended: threading.Event) -> Iterator[float]:
    """How many of these cores other processes have kept busy, in each interval."""

    def seconds() -> float:
        times = [each for core, each in enumerate(psutil.cpu_times(percpu=True)) if core in cores]
        return sum(each.user + each.nice + each.system for each in times) - time.process_time()

    while True:
        before, began = seconds(), time.perf_counter()
        if ended.wait(INTERVAL):
            return
        yield (seconds() - before) / (time.perf_counter() - began)


def _hold_idle_threads(until: threading.Event) -> None:
    torch.zeros(2**17)  # a parallel op starts OpenMP threads that live as long as this one
    until.wait()
