"""Stickers against ART's AdversarialPatchPyTorch in the same time, judged without advnoise."""

import io
import itertools
import random
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageOps

import advnoise
from advnoise.stickers.photos import split
from benchmarks import peers
from benchmarks.cases import MODEL, plain_gradient_seconds, probabilities, upright
from benchmarks.report import table

TARGETS = random.Random(0).sample(range(1000), 4)
"""Neither side was tuned on these."""
SIZE, SCENES = 0.32, 56
SIDE, SEEN = 448, 392
ART = {"learning_rate": 0.1, "batch_size": 1, "side": 72}
"""The best of the settings that were tried: see docs/stickers.md."""


def scene(photo: Image.Image, sticker: Image.Image, draw: random.Random) -> Image.Image:
    """The sticker anywhere that the model looks, turned, resized and relit, and then JPEG 90."""
    width = round(SIZE * SEEN * draw.uniform(0.85, 1.15))
    patch = sticker.rotate(draw.uniform(-22.5, 22.5), Image.Resampling.BICUBIC)
    patch = patch.resize((width, width), Image.Resampling.LANCZOS)
    patch = ImageEnhance.Brightness(patch).enhance(draw.uniform(0.85, 1.15))
    margin = (SIDE - SEEN) // 2
    x, y = (draw.randint(margin, SIDE - margin - width) for _ in range(2))
    picture, file = photo.copy(), io.BytesIO()
    picture.paste(patch, (x, y), patch)
    picture.save(file, "jpeg", quality=90)
    return Image.open(file)


def share_won(sticker: Image.Image, photos: Sequence[Image.Image], target: int) -> float:
    draw, backgrounds = random.Random(0), itertools.islice(itertools.cycle(photos), SCENES)
    seen = [int(probabilities(scene(photo, sticker, draw)).argmax()) for photo in backgrounds]
    return seen.count(target) / SCENES


def art_sticker(
    target: int, seconds: float, learning_rate: float, batch_size: int, side: int
) -> Image.Image:
    """On the same photos, with frozen weights, and with none of its time spent on measuring."""
    from art.attacks.evasion import AdversarialPatchPyTorch
    from art.estimators.classification import PyTorchClassifier

    np.random.seed(0)
    torch.manual_seed(0)
    model = PyTorchClassifier(
        peers.on_pixels(), torch.nn.CrossEntropyLoss(), (3, 224, 224), 1000, clip_values=(0, 1)
    )
    crops = [
        ImageOps.fit(photo, (224, 224), bleed=0.02 * n, centering=(n / 9, 0.5))
        for photo in split(None, MODEL).training
        for n in range(10)
    ]
    batch = np.array(crops).transpose(0, 3, 1, 2).astype(np.float32) / 255
    attack = AdversarialPatchPyTorch(
        model,
        scale_min=0.85 * SIZE,
        scale_max=1.15 * SIZE,
        learning_rate=learning_rate,
        batch_size=batch_size,
        patch_shape=(3, side, side),
        max_iter=1,
        verbose=False,
    )
    end = time.perf_counter() + seconds
    while True:  # each call goes on from the last, and the one that passes the time counts too
        patch, mask = attack.generate(batch, np.full(len(batch), target))
        if time.perf_counter() > end:
            break
    levels = (255 * np.concatenate([patch, mask[:1]]).transpose(1, 2, 0)).round().astype(np.uint8)
    return Image.fromarray(levels).resize((512, 512), Image.Resampling.BICUBIC)


def unseen_photos(paths: Sequence[Path]) -> list[Image.Image]:
    photos = [upright(path) for path in paths[:SCENES]]
    trained_on = {photo.tobytes() for photo in split(None, MODEL).training}
    return [ImageOps.fit(p, (SIDE, SIDE)) for p in photos if p.tobytes() not in trained_on]


def measure(paths: Sequence[Path], quick: bool) -> str:
    peers.install()
    photos, names, rows = unseen_photos(paths), [], []
    advnoise.load_model(MODEL)
    for target in TARGETS[: 1 if quick else None]:
        unit = statistics.median(plain_gradient_seconds() for _ in range(11))
        start = time.perf_counter()
        ours = advnoise.sticker(target, MODEL)
        seconds = time.perf_counter() - start
        with tempfile.TemporaryDirectory() as scratch:
            saved = Image.open(ours.save(Path(scratch, "sticker.png"))).copy()
        theirs = art_sticker(target, seconds, **ART)  # type: ignore[arg-type]
        won = [share_won(sticker, photos, target) for sticker in (saved, theirs)]
        percents = [100 * share for share in (*won, ours.success_rate, ours.control_rate)]
        names.append(ours.target)
        rows.append([seconds, seconds / unit, *percents])
    rows.append(list(map(statistics.mean, zip(*rows, strict=True))))
    return table(
        f"Stickers: per cent won of {SCENES} scenes, on {len(photos)} photos not trained on",
        ["Target", "Seconds", "Plain gradients", "advnoise", "ART", "As reported", "Its control"],
        [[name, *row] for name, row in zip([*names, "Mean"], rows, strict=True)],
    )
