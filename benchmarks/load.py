"""A bounded load on a local server: ten visitors at once, a hundred runs in all."""

import os
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

import httpx
import psutil
from gradio_client import Client, handle_file
from PIL import Image

from advnoise.images.photo import load_photo
from advnoise.ui.server.storage import SWEEP_SECONDS
from benchmarks.cases import Case, cases_of, judge
from benchmarks.report import share, table
from benchmarks.server import Server, serving

VISITORS, ROUNDS = 10, 10


def measure(photos: Sequence[Path], folder: Path) -> str:
    jobs = [
        (path, replace(case, photo=load_photo(path)))
        for path in photos
        for case in cases_of(path, VISITORS)
    ]
    jobs = jobs[:: len(photos)][:VISITORS]
    outcomes, waits, memory = [], [], []
    with serving(folder) as server, ThreadPoolExecutor(VISITORS) as pool, httpx.Client() as web:
        for _ in range(ROUNDS):
            visits = [pool.submit(_visit, server, path, case, folder) for path, case in jobs]
            while not all(visit.done() for visit in visits):
                waits.append(web.get(server.url).raise_for_status().elapsed.total_seconds())
                time.sleep(1)
            for (_, case), visit in zip(jobs, visits, strict=True):
                reached, l2 = judge(case, Image.open(visit.result()))
                outcomes.append(reached and l2 < 5)  # and so it is this visitor's own photo
            memory.append(psutil.Process(server.pid).memory_info().rss // 10**6)

        failed = _fail_midway(server, pool, *jobs[0], folder)
        serves = judge(jobs[0][1], Image.open(_visit(server, *jobs[0], folder)))[0]
        kept, left = _expire(server)
    rows = [
        ("Visitors who got their own verified file", share(outcomes)),
        (
            "Seconds to fetch the page meanwhile, median and longest",
            f"{median(waits):.2f}, {max(waits):.2f}",
        ),
        (
            f"Memory after {VISITORS} runs and after {len(outcomes)}, MB",
            f"{memory[0]}, {memory[-1]}",
        ),
        ("A run fails midway; the next one succeeds", "yes" if failed and serves else "no"),
        ("Files before and after their hour is up", f"{kept}, {left}"),
    ]
    return table(f"{VISITORS} visitors at once, {ROUNDS} times", ["", "Measured"], rows)


def _visit(server: Server, path: Path, case: Case, folder: Path) -> str:
    client = Client(server.url, verbose=False, download_files=folder, analytics_enabled=False)
    with closing(client):
        return client.predict(handle_file(path), str(case.target), api_name="/attack")[0]


def _fail_midway(
    server: Server, pool: ThreadPoolExecutor, path: Path, case: Case, folder: Path
) -> bool:
    """Take a run's folder away from under it."""
    before = set(server.files.glob("advnoise-*/*/"))
    visit = pool.submit(_visit, server, path, case, folder)
    while not visit.done():
        for new in set(server.files.glob("advnoise-*/*/")) - before:
            shutil.rmtree(new, ignore_errors=True)
        time.sleep(0.2)
    return visit.exception() is not None


def _expire(server: Server) -> tuple[int, int]:
    files = list(server.files.glob("advnoise-*/**/*"))
    for path in files:
        os.utime(path, (time.time() - 3600,) * 2)
    count = sum(path.is_file() for path in files)
    time.sleep(SWEEP_SECONDS + 2)
    return count, sum(path.is_file() for path in files)
