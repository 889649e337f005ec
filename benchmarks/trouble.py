"""Visitors who take too much, for the load benchmark's own server on loopback."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from playwright.sync_api import sync_playwright

from benchmarks import heavy_files
from benchmarks.server import Server, api_client, chromium, from_elsewhere

CALLS = 30
"""Kept open by each greedy client: more than the whole line holds."""
STALLED_MODEL = "ConvNeXt-T"


@contextlib.contextmanager
def troublemakers(server: Server, folder: Path) -> Iterator[dict[str, str]]:
    """They are at work inside the block. After it, the dictionary says how each fared."""
    report: dict[str, str] = {}
    over, answers = threading.Event(), {"one session": Counter[str](), "many": Counter[str]()}
    heavy = [
        heavy_files.many_scans(folder / "many scans.jpg"),
        heavy_files.many_tiles(folder / "many tiles.tif"),
    ]
    with sync_playwright() as playwright, ThreadPoolExecutor(CALLS + 4) as pool:
        page = chromium(playwright).new_page()
        page.goto(server.url)
        page.wait_for_selector("#verdict :text('Press Run')")
        page.get_by_label("Model", exact=True).click()
        page.get_by_role("option", name=STALLED_MODEL).click()
        page.wait_for_selector("#verdict :text('Downloading')")
        try:
            greedy = [pool.submit(_one_session, server, over, answers["one session"])]
            greedy += [
                pool.submit(_new_sessions, server, over, answers["many"]) for _ in range(CALLS)
            ]
            time.sleep(3)  # the line is full before anyone else comes
            refusals = {
                f"Heavy file: {path.stem}": pool.submit(_send, server, path) for path in heavy
            }
            refusals["Upload: 150 MB in chunks"] = pool.submit(_endless_form, server)
            yield report
        finally:
            over.set()
        report |= {name: refusal.result() for name, refusal in refusals.items()}
        page.wait_for_selector("#verdict .bad", timeout=120_000)
        report["Stalled download"] = page.inner_text("#verdict").strip()
        for client in greedy:
            client.result()
    names = "Greedy client, at five visitors' address", "Greedy client, a session for each call"
    for name, counts in zip(names, answers.values(), strict=True):
        report[name] = f"{counts['served']} served, {counts['refused']} refused"


def _call(web: httpx.Client, over: threading.Event) -> str:
    """One run of 500 iterations, which is abandoned once the benchmark is over."""
    call = {"data": ["example:cat", "toaster", None, None, 500]}
    joined = web.post("gradio_api/call/attack", json=call)
    if joined.is_error:
        return "refused"
    with web.stream("GET", f"gradio_api/call/attack/{joined.json()['event_id']}") as events:
        for line in events.iter_lines():
            if over.is_set() or line in ("event: complete", "event: error"):
                return {"event: complete": "served", "event: error": "refused"}.get(line, "left")
    return "left"


def _new_sessions(server: Server, over: threading.Event, answers: Counter[str]) -> None:
    with httpx.Client(base_url=server.url, headers=from_elsewhere("greedy"), timeout=60) as web:
        while not over.is_set():
            answers[_call(web, over)] += 1
            over.wait(5)


def _one_session(server: Server, over: threading.Event, answers: Counter[str]) -> None:
    """Makes a new call for each that ends, and hangs up once the benchmark is over."""
    session = {"session_hash": "greedy"}
    call = {"data": ["example:cat", "toaster", None, None, 500], **session}
    with httpx.Client(base_url=f"{server.url}/gradio_api", timeout=60) as web:
        for _ in range(CALLS):
            web.post("call/attack", json=call)
        with web.stream("GET", "queue/data", params=session) as events:
            for line in events.iter_lines():
                if over.is_set():
                    return
                if '"process_completed"' in line:
                    answers["served" if '"success":true' in line else "refused"] += 1
                    over.wait(5 / CALLS)
                    web.post("call/attack", json=call)


def _send(server: Server, photo: Path) -> str:
    with contextlib.closing(api_client(server, photo.parent, "heavy")) as client:
        try:
            client.predict(handle_file(photo), "toaster", api_name="/attack")
        except AppError as error:
            return str(error)
    return "accepted"


def _endless_form(server: Server) -> str:
    start = b'--edge\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    answer = httpx.post(
        f"{server.url}/gradio_api/upload",
        content=iter([start, *[bytes(10**6)] * 150, b"\r\n--edge--\r\n"]),
        headers={"content-type": "multipart/form-data; boundary=edge"},
        timeout=60,
    )
    return answer.json()["detail"] if answer.is_error else "accepted"
