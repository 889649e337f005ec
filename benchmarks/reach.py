"""How often the default method reaches its goal: many targets, other models, other thresholds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import advnoise
from benchmarks.cases import MODEL, MODELS, cases_of, judge, upright
from benchmarks.report import share, table


def measure(photos: Sequence[Path], quick: bool) -> str:
    rows = [_row(photos, MODEL, 0.9, 2)]
    if not quick:
        rows += [_row(photos[::2], MODEL, 0.999, 1)]
        rows += [_row(photos[::4], name, 0.9, 2) for name in MODELS[1:]]
    headings = ["Model", "Threshold", "Reached", "Median L2", "Largest L2", "Median seconds"]
    return table("Photos at their own size", headings, rows)


def _row(photos: Sequence[Path], model: str, threshold: float, targets: int) -> list[object]:
    verdicts, seconds = [], []
    for path in photos:
        for case in cases_of(path, targets, model):
            whole = replace(case, photo=upright(path))
            result = advnoise.attack(whole.photo, case.target, model=model, threshold=threshold)
            verdicts.append(judge(whole, result.image, model, threshold))
            seconds.append(result.seconds)
    sizes = [l2 for _, l2 in verdicts]
    reached = share([reached for reached, _ in verdicts])
    return [f"`{model}`", threshold, reached, median(sizes), max(sizes), median(seconds)]
