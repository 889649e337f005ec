"""Each feature through the library, the command and the app, at its usual size and ten times that.

Models are loaded beforehand for the library and the app. A command loads its own.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

import advnoise
from advnoise.models.catalogue import TITLES
from benchmarks.cases import MODELS, TARGET, photo_paths, upright
from benchmarks.page import LAPTOP, AppPage
from benchmarks.report import table
from benchmarks.server import chromium, serving

RUNS: dict[str, dict[str, Any]] = {
    "Default": {},
    "Three models": {"model": [MODELS[0], MODELS[1], MODELS[3]]},
    "Screenshots": {"survive": "screenshots"},
    "CLIP": {"target": "a slice of pizza", "model": ["clip"]},
    "`square`, no target": {"target": None, "method": "square"},
}
EPS = 4 / 255
HEADINGS = ["", "Library", "×10", "Command", "×10", "App", "×10"]
NONE = "-", "-"
IN_THE_APP = {
    "run": ("Explore", "#run", "#verdict .good"),
    "boundary": ("Why it works", "#run-boundary", "#boundary a"),
    "sticker": ("Stickers", "#run-sticker", "#sticker-pad .frame"),
}
"""Each feature's tab, its button, and the element that appears when it is done."""

# Timed inside the page: polling from outside would take the cores from the run.
_CLICK_AND_WAIT = """([button, end]) => new Promise(resolve => {
    const start = performance.now();
    let began = false;
    new MutationObserver((_, observer) => {
        const busy = !!document.querySelector('.busy');
        began ||= busy;
        if (began && !busy && document.querySelector(end)) {
            observer.disconnect();
            resolve((performance.now() - start) / 1000);
        }
    }).observe(document.body, {subtree: true, childList: true, attributes: true});
    document.querySelector(button).click();
})"""


def on_one_photo(large: Path) -> str:
    folder, photo = large.parent, upright(large)
    paths = folder / "usual.jpg", large
    photo.resize((round(photo.width / 10**0.5), round(photo.height / 10**0.5))).save(paths[0])
    rows: list[list[object]] = []
    with serving(folder) as server, sync_playwright() as playwright:
        in_app = partial(_seconds_in_app, chromium(playwright), server.url)
        for name, changes in RUNS.items():
            options: dict[str, Any] = {"target": TARGET, "model": [MODELS[0]]} | changes
            # The app comes first, so that its start is over when the others are timed.
            app = [in_app("run", path, **options) for path in paths]
            advnoise.attack(paths[0], model=options["model"], iterations=1)
            library = [_seconds(partial(_saved, path, options)) for path in paths]
            flags = *_flags(options), "-o", folder, "--force"
            command = [_command("attack", path, *flags) for path in paths]
            rows.append([name, *library, *command, *app])
        results = [advnoise.attack(path, TARGET) for path in paths]
        library = [_seconds(partial(advnoise.boundary, result)) for result in results]
        app = [in_app("boundary", path, TARGET, [MODELS[0]]) for path in paths]
        rows.append(["The map", *library, *NONE, *app])
        app = [in_app("sticker", path, TARGET, [MODELS[0]]) for path in paths]
        rows.append(["A sticker, placed on the photo", *NONE, *NONE, *app])
    return table("1.2 and 12 megapixels, in seconds", HEADINGS, rows)


def on_folders(photos: Sequence[Path], scratch: Path) -> str:
    """The photos are repeated, each in a folder named for the model's own label."""
    roots = {count: scratch / f"{count} photos" for count in (10, 100)}
    labels = [str(advnoise.classify(path, MODELS[1])[0].index) for path in photos]
    for count, root in roots.items():
        for number in range(count):
            path, label = photos[number % len(photos)], labels[number % len(photos)]
            for place in (root / "flat", root / "classes" / label):
                place.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, place / f"{number}{path.suffix}")
    advnoise.attack(photos[0], iterations=1)
    jobs: dict[str, tuple[Callable[[Path], object], Callable[[Path], Sequence[object]]]] = {
        "`evaluate`, ResNet-18": (
            lambda root: advnoise.evaluate(root / "classes", model=MODELS[1], eps=[EPS]),
            lambda root: ["evaluate", root / "classes", "--model", MODELS[1], "--eps", EPS],
        ),
        "A sticker": (
            lambda root: advnoise.sticker(TARGET, photos=root / "flat"),
            lambda root: ["sticker", root / "flat", "-t", TARGET, "-o", root / "sticker.png"],
        ),
        "A default run on each": (
            lambda root: [_saved(path, {"target": TARGET}) for path in photo_paths(root / "flat")],
            lambda root: ["attack", root / "flat", "-t", TARGET, "-o", root],
        ),
    }
    rows = [
        [
            name,
            *(_seconds(partial(call, root)) for root in roots.values()),
            *(_command(*arguments(root)) for root in roots.values()),
        ]
        for name, (call, arguments) in jobs.items()
    ]
    return table("10 and 100 photos, in seconds", HEADINGS[:5], rows)


def _seconds_in_app(
    browser: Browser,
    url: str,
    feature: str,
    photo: Path,
    target: str | None,
    model: Sequence[str],
    method: str = "minimal",
    survive: str | None = None,
) -> float:
    """From the click to the end, on a new page that is set up with the library's options."""
    with browser.new_page(viewport=LAPTOP) as page:
        page.set_default_timeout(300_000)
        app = AppPage(page, url)
        app.open()
        app.turn_off_automatic_runs()
        app.choose("Model", TITLES[model[0]])
        for further in model[1:]:
            app.choose("Also fool", TITLES[further])
        app.aim(target or "any other class")
        app.choose("Method", method)
        app.upload(photo)
        app.wait_for_photo(photo)
        _click_and_time(app, "run")  # loads the models, and leaves a result for other features
        if survive:
            app.box(f"Survive {survive}").check()
        return _click_and_time(app, feature)


def _click_and_time(app: AppPage, feature: str) -> float:
    tab, button, end = IN_THE_APP[feature]
    app.tab(tab)
    app.page.wait_for_selector(button)
    app.page.wait_for_timeout(500)
    return app.page.evaluate(_CLICK_AND_WAIT, [button, end])


def _saved(photo: Path, options: dict[str, Any]) -> Path:
    with tempfile.TemporaryDirectory() as folder:
        return advnoise.attack(photo, **options).save(Path(folder, "result.png"))


def _flags(options: dict[str, Any]) -> list[str]:
    flags: list[str] = []
    for name, value in options.items():
        for each in value if isinstance(value, list) else filter(None, [value]):
            flags += [f"--survive-{each}"] if name == "survive" else [f"--{name}", each]
    return flags


def _command(*arguments: object) -> float:
    command = [sys.executable, "-m", "advnoise", *map(str, arguments)]
    return _seconds(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
