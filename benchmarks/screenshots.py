"""Noise for screenshots: framings that were not verified, and a real one taken in Chromium."""

import base64
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from PIL import Image, ImageOps
from playwright.sync_api import Page, sync_playwright
from torchvision.transforms.functional import center_crop, normalize, resize, to_tensor

import advnoise
from advnoise.images import edits
from benchmarks.cases import cases_of, plain_gradient_seconds, probabilities, stock
from benchmarks.report import share, table

Filter = Image.Resampling


def _cropped(picture: Image.Image, side: int, shift: int = 0) -> Image.Image:
    resized = resize(picture, [side], Filter.BICUBIC)
    return center_crop(resized.crop((shift, shift, resized.width, resized.height)), [224, 224])


def _on_a_page(picture: Image.Image, side: int, border: int, colour: str) -> Image.Image:
    return _cropped(ImageOps.expand(resize(picture, [side], Filter.LANCZOS), border, colour), 256)


UNVERIFIED: dict[str, Callable[[Image.Image], Image.Image]] = {
    "Short side 236, bicubic": partial(_cropped, side=236),
    "Short side 248, bicubic": partial(_cropped, side=248),
    "Short side 272, bicubic": partial(_cropped, side=272),
    "Shifted by 2%": partial(_cropped, side=240, shift=10),
    "Squashed to 256, crop 224": lambda p: center_crop(p.resize((256, 256)), [224, 224]),
    "Squashed, Lanczos": lambda picture: picture.resize((224, 224), Filter.LANCZOS),
    "400 pixels, black border of 3%": partial(_on_a_page, side=400, border=12, colour="black"),
    "700 pixels, grey border of 8%": partial(_on_a_page, side=700, border=56, colour="grey"),
}


def measure(photos: Sequence[Path]) -> str:
    results, times = [], []
    for path in photos:
        unit = median(plain_gradient_seconds() for _ in range(5))
        results.append(advnoise.attack(path, cases_of(path)[0].target, survive="screenshots"))
        times.append(results[-1].seconds / unit)
    rows: list[Sequence[object]] = [
        ["Reached", share([result.success for result in results])],
        ["Median L2", median(result.l2 for result in results)],
        ["Median SSIMULACRA 2", median(result.visibility for result in results)],
        ["Median time, in plain gradients", median(times)],
    ]
    every = []
    for name, framing in UNVERIFIED.items():
        kept = [
            _top(framing(picture)) == result.target_index
            for result in results
            for picture in (result.image, edits.jpeg(result.image, 80))
        ]
        every += kept
        rows.append([f"Target kept: {name}", share(kept)])
    rows.append(["Target kept: all of these", share(every)])
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page()
        kept = [
            int(probabilities(screenshot(page, result.image)).argmax()) == result.target_index
            for result in results
        ]
    rows.append(["Target kept: a screenshot in Chromium", share(kept)])
    return table("Screenshots", ["", '`survive="screenshots"`'], rows)


def screenshot(page: Page, picture: Image.Image) -> Image.Image:
    """Of a white page that shows the picture 560 pixels wide, with a margin of 20."""
    data = base64.b64encode(edits.encode(picture, "png", compress_level=1)).decode()
    page.set_viewport_size({"width": 600, "height": 40 + 560 * picture.height // picture.width})
    page.set_content(
        f'<body style="margin:20px"><img width=560 src="data:image/png;base64,{data}">'
    )
    return edits.decode(page.screenshot())


def _top(crop: Image.Image) -> int:
    batch = normalize(to_tensor(crop), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])[None]
    return int(stock()[0](batch).argmax())
