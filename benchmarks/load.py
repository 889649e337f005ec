"""A bounded load on a local server: ten visitors at once, alone and then among troublemakers."""

import os
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

import httpx
import psutil
from gradio_client import handle_file
from huggingface_hub.constants import HF_HUB_CACHE
from PIL import Image

from advnoise.images.photo import load_photo
from advnoise.ui.server.storage import SWEEP_SECONDS
from benchmarks.cases import MODEL, Case, cases_of, judge
from benchmarks.hub import stalling_hub
from benchmarks.report import share, table
from benchmarks.server import Server, api_client, serving
from benchmarks.trouble import troublemakers

VISITORS, ROUNDS = 10, 2


def measure(photos: Sequence[Path], folder: Path, rounds: int = ROUNDS) -> str:
    jobs = [
        (path, replace(case, photo=load_photo(path)))
        for path in photos
        for case in cases_of(path, VISITORS)
    ]
    jobs = jobs[:: len(photos)][:VISITORS]
    outcomes: list[bool] = []
    waits: list[float] = []
    memory: list[int] = []
    with (
        stalling_hub() as hub,
        serving(folder, HF_ENDPOINT=hub, HF_HUB_CACHE=_cache_of_one_model(folder)) as server,
        ThreadPoolExecutor(VISITORS) as pool,
    ):

        def one_round() -> tuple[list[bool], float]:
            """Who got their own verified file, and the seconds until all had an answer."""
            start = time.perf_counter()
            visits = [pool.submit(_visit, server, *job, folder, n) for n, job in enumerate(jobs)]
            while wait(visits, timeout=1).not_done:
                page = httpx.get(server.url, timeout=60).raise_for_status()
                waits.append(page.elapsed.total_seconds())
            seconds = time.perf_counter() - start
            memory.append(psutil.Process(server.pid).memory_info().rss // 10**6)
            return [
                _is_own(job[1], visit) for job, visit in zip(jobs, visits, strict=True)
            ], seconds

        for _ in range(rounds):
            served, alone = one_round()
            outcomes += served
        settled = memory[-1]
        with troublemakers(server, folder) as trouble:
            served, beside = one_round()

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
            f"{memory[0]}, {settled}",
        ),
        ("A run fails midway; the next one succeeds", "yes" if failed and serves else "no"),
        ("Files before and after their hour is up", f"{kept}, {left}"),
    ]
    troubled = [
        ("Visitors who got their own verified file", share(served)),
        ("Seconds until the last had it, and without troublemakers", f"{beside:.0f}, {alone:.0f}"),
        *sorted(trouble.items()),
        ("Memory, MB", str(memory[-1])),
    ]
    return (
        table(f"{VISITORS} visitors at once, {rounds} times", ["", "Measured"], rows)
        + "\n"
        + table("The same visitors among troublemakers", ["", "Measured"], troubled)
    )


def _cache_of_one_model(folder: Path) -> str:
    """So that every other model has to be downloaded, from the mock."""
    name = f"models--timm--{MODEL}"
    shutil.copytree(Path(HF_HUB_CACHE, name), folder / "hub" / name, dirs_exist_ok=True)
    return str(folder / "hub")


def _is_own(case: Case, visit: Future[str]) -> bool:
    if visit.exception() or not visit.result():
        return False
    picture = Image.open(visit.result())
    reached, l2 = judge(case, picture) if picture.size == case.photo.size else (False, 0)
    return reached and l2 < 5  # and so it is this visitor's own photo


def _visit(server: Server, path: Path, case: Case, folder: Path, number: int = 0) -> str:
    """Every second visitor has an address of their own. The rest share the greedy session's."""
    with closing(api_client(server, folder, f"visitor-{number}" if number % 2 else None)) as client:
        return client.predict(handle_file(path), str(case.target), api_name="/attack")[0]


def _fail_midway(
    server: Server, pool: ThreadPoolExecutor, path: Path, case: Case, folder: Path
) -> bool:
    """Take a run's folder away from under it."""
    before = set(server.files.glob("advnoise-*/*/*/*/"))
    visit = pool.submit(_visit, server, path, case, folder)
    while not visit.done():
        for new in set(server.files.glob("advnoise-*/*/*/*/")) - before:
            if not (new / path.name).exists():  # the upload's own stays
                shutil.rmtree(new, ignore_errors=True)
        time.sleep(0.2)
    return visit.exception() is not None


def _expire(server: Server) -> tuple[int, int]:
    files = list(server.files.glob("advnoise-*/*/**/*"))
    for path in files:
        os.utime(path, (time.time() - 3600,) * 2)
    count = sum(path.is_file() for path in files)
    time.sleep(SWEEP_SECONDS + 2)
    return count, sum(path.is_file() for path in files)
