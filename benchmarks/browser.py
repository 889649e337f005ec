"""A default run watched in Chromium, against the same run in the library."""

import itertools
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.page import LAPTOP, AppPage
from benchmarks.report import table
from benchmarks.server import chromium, serving
from benchmarks.speed import library_seconds

_START_HEADINGS = ["Model", "`import gradio`, s", "To a served page, s", "Page ÷ `import gradio`"]

# Timed inside the page: polling from outside would take the cores from the run.
_CLICK_AND_WATCH = """() => new Promise(resolve => {
    const start = performance.now(), moves = [];
    let busy = false, curve;
    new MutationObserver((_, observer) => {
        const points = document.querySelector('#l2-plot .now polyline')?.getAttribute('points');
        busy ||= !!document.querySelector('#verdict .busy');
        if (busy && points && points !== curve) moves.push((performance.now() - start) / 1000);
        curve = points;
        const ready = !document.querySelector('#download:disabled');
        if (busy && ready && document.querySelector('#verdict .good')) {
            observer.disconnect();
            resolve([(performance.now() - start) / 1000, moves]);
        }
    }).observe(document.body, {subtree: true, childList: true, attributes: true});
    document.querySelector('#run').click();
})"""


def measure(small: Path, large: Path, quick: bool) -> str:
    starts = [
        _start_row(name, small.parent, options, 2 if quick else 7)
        for name, options in [("The default", []), ("digits", ["--model", "digits"])]
    ]
    with serving(small.parent) as server, sync_playwright() as playwright:
        app = AppPage(chromium(playwright).new_page(viewport=LAPTOP), server.url)
        app.open()
        repeats = 2 if quick else 7
        rows = [
            _row(app, "256 pixels", small, repeats),
            _row(app, "12 megapixels", large, repeats),
        ]
        replaced = median(_replacement_seconds(app) for _ in range(3))
        idle = _seconds_until_idle(app, psutil.Process(server.pid))
    headings = ["Photo", "Library, s", "Browser, s", "Browser ÷ library", "Plot moves a second"]
    reactions = [
        ("From moving a slider to the old run leaving the screen", replaced),
        ("From closing the tab to an idle server", idle),
    ]
    return (
        table("Starting the app", _START_HEADINGS, starts)
        + "\n"
        + table("In the browser", headings, rows)
        + "\n"
        + table("Reactions", ["", "Seconds"], reactions)
    )


def _start_row(name: str, folder: Path, options: list[str], repeats: int) -> list[object]:
    """From a new process to its page, in turns with a process that only imports Gradio."""
    imported, served = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import gradio"], check=True)
        middle = time.perf_counter()
        with serving(folder, *options):
            served.append(time.perf_counter() - middle)
        imported.append(middle - start)
    ratio = median(b / a for a, b in zip(imported, served, strict=True))
    return [name, median(imported), median(served), ratio]


def _row(app: AppPage, name: str, photo: Path, repeats: int) -> list[object]:
    app.upload(photo)
    app.wait_for_photo(photo)
    app.page.wait_for_selector("#verdict .good")
    library_seconds(photo)
    alone, watched, gaps = [], [], []
    for _ in range(repeats):
        app.page.wait_for_timeout(700)
        alone.append(library_seconds(photo))
        seconds, moves = app.page.evaluate(_CLICK_AND_WATCH)
        watched.append(seconds)
        gaps += [later - earlier for earlier, later in itertools.pairwise(moves)]
    ratio = median(b / a for a, b in zip(alone, watched, strict=True))
    return [name, median(alone), median(watched), ratio, 1 / median(gaps)]


def _start_long_run(app: AppPage, iterations: int) -> None:
    app.number("Iterations").fill(str(iterations))
    app.page.wait_for_selector(f"#verdict :text('of {iterations}')")


def _replacement_seconds(app: AppPage) -> float:
    _start_long_run(app, 500)
    return app.page.evaluate(
        """() => new Promise(resolve => {
            const start = performance.now();
            const input = document.querySelector('[aria-label="range slider for Iterations"]');
            new MutationObserver(() => {
                const gone = !document.querySelector('#l2-plot .now');
                if (gone) resolve((performance.now() - start) / 1000);
            }).observe(document.body, {subtree: true, childList: true});
            input.value = 499;
            input.dispatchEvent(new Event('input', {bubbles: true}));
        })"""
    )


def _seconds_until_idle(app: AppPage, process: psutil.Process) -> float:
    _start_long_run(app, 500)
    start = time.perf_counter()
    app.page.close()
    while process.cpu_percent(0.1) > 20:
        pass
    return time.perf_counter() - start - 0.1
