"""The cost of one gradient, and of a large photo."""

import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import psutil
import torch

import advnoise
from advnoise.attacks.smoothing import smoothed
from advnoise.models.loading import load_model
from benchmarks.cases import MODELS, TARGET, plain_gradient_seconds
from benchmarks.report import table


def measure(small: Path, large: Path, quick: bool) -> str:
    gradients = [_gradient(name) for name in MODELS[: 1 if quick else None]]
    library_seconds(small)
    pairs = [(library_seconds(small), library_seconds(large)) for _ in range(2 if quick else 5)]
    seconds = [median(column) for column in zip(*pairs, strict=True)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        extra = fresh.submit(_extra_megabytes, small, large).result()
    start = time.perf_counter()
    advnoise.price_of_confidence(small, TARGET)
    prices = time.perf_counter() - start
    rows = [
        ("256 pixels, seconds", seconds[0]),
        ("12 megapixels, seconds", seconds[1]),
        ("12 megapixels ÷ 256 pixels", median(b / a for a, b in pairs)),
        ("Extra peak memory for 12 megapixels, MB", extra),
        ("The price of confidence ÷ one run", prices / seconds[0]),
    ]
    headings = ["Model", "Plain, ms", "Ours, ms", "Ours ÷ plain"]
    whole = table("A default run, reading and saving included", ["", "Measured"], rows)
    return f"{table('One gradient', headings, gradients)}\n{whole}"


def library_seconds(photo: Path) -> float:
    start = time.perf_counter()
    advnoise.attack(photo, TARGET).save(photo.with_name("result.png"))
    return time.perf_counter() - start


def _gradient(name: str) -> tuple[str, float, float, float]:
    fast, pairs = load_model(name, "cpu").fast(), []
    for _ in range(21):
        plain = plain_gradient_seconds(name)
        batch = torch.rand(1, 3, 224, 224, requires_grad=True)
        start = time.perf_counter()
        with smoothed(0.1):
            torch.autograd.grad(fast(batch)[0, 0], batch)
        pairs.append((plain, time.perf_counter() - start))
    plain, ours = (1000 * median(column) for column in zip(*pairs, strict=True))
    return f"`{name}`", plain, ours, ours / plain


def _extra_megabytes(small: Path, large: Path) -> int:
    """Peak resident memory during the large run, over what the small one left."""
    library_seconds(small)
    process = psutil.Process()
    before = peak = process.memory_info().rss
    run = threading.Timer(0, library_seconds, [large])
    run.start()
    while run.is_alive():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.002)
    return (peak - before) // 10**6
