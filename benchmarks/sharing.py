"""What `survive` costs, and whether it outlasts edits that it never rehearsed."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

from PIL import Image

import advnoise
from advnoise.images import edits
from benchmarks.cases import cases_of, probabilities
from benchmarks.report import share, table

Filter = Image.Resampling
MODES: dict[str, dict[str, Any]] = {
    "Default": {},
    "`survive=True`": {"survive": True},
    "With `hide=False`": {"survive": True, "hide": False},
}
UNREHEARSED: dict[str, edits.Edit] = {
    "WebP 80": lambda picture: edits.webp(picture, 80),
    "AVIF 75": lambda picture: edits.decode(edits.encode(picture, "avif", quality=75, speed=10)),
    "Bicubic to 0.8": lambda picture: edits.resize(picture, 0.8, Filter.BICUBIC),
    "Bilinear to 0.75, then WebP 85": lambda picture: edits.webp(
        edits.resize(picture, 0.75, Filter.BILINEAR), 85
    ),
}


def measure(photos: Sequence[Path]) -> str:
    runs = []
    for path in photos:
        target = cases_of(path)[0].target
        runs.append([advnoise.attack(path, target, **options) for options in MODES.values()])
    sides = list(zip(*runs, strict=True))
    times = [[r.seconds / run[0].seconds for r in run] for run in runs]
    gains = [hidden.visibility - even.visibility for _, hidden, even in runs]
    rows: list[Sequence[object]] = [
        ["Reached", *(share([result.success for result in side]) for side in sides)],
        ["Median L2", *(median(result.l2 for result in side) for side in sides)],
        ["Largest L2", *(max(result.l2 for result in side) for side in sides)],
        ["Median SSIMULACRA 2", *(median(result.visibility for result in side) for side in sides)],
        ["Time ÷ default, median", *(median(column) for column in zip(*times, strict=True))],
    ]
    totals: list[list[bool]] = [[] for _ in sides]
    for name, edit in UNREHEARSED.items():
        kept = [
            [int(probabilities(edit(r.image)).argmax()) == r.target_index for r in side]
            for side in sides
        ]
        rows.append([f"Target kept: {name}", *map(share, kept)])
        totals = [total + new for total, new in zip(totals, kept, strict=True)]
    rows.append(["Target kept: all four", *map(share, totals)])
    by_photo = table(
        "What `hide` gains", ["", *(path.stem for path in photos)], [["SSIMULACRA 2", *gains]]
    )
    return f"{table('Surviving edits', ['', *MODES], rows)}\n{by_photo}"
