"""Beyond one white box: several models at once, CLIP, and `square` against torchattacks'."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import torch

import advnoise
from benchmarks import peers
from benchmarks.cases import MODELS, Case, cases_of, judge, probabilities, stock
from benchmarks.report import share, table

TOGETHER = [MODELS[0], MODELS[3], MODELS[5]]
OTHERS = [name for name in MODELS[1:6] if name not in TOGETHER]
SMALL = MODELS[1]
PHRASES = ("an astronaut on a horse", "a slice of pizza", "a red double-decker bus")
BUDGET, SEEDS = 2000, 3


def measure(photos: Sequence[Path]) -> str:
    return "\n".join([_together(photos[::2]), _clip(photos[::2]), squares(photos)])


def _together(photos: Sequence[Path]) -> str:
    results, ratios, held, carried = [], [], [], []
    for path in photos:
        target = cases_of(path)[0].target
        alone = sum(advnoise.attack(path, target, model=name).seconds for name in TOGETHER)
        results.append(result := advnoise.attack(path, target, model=TOGETHER))
        ratios.append(result.seconds / alone)
        held += [bool(probabilities(result.image, name)[target] >= 0.9) for name in TOGETHER]
        carried += [int(probabilities(result.image, name).argmax()) == target for name in OTHERS]
    rows = [
        ("Verdicts won, by the stock models", share(held)),
        ("Median L2", median(result.l2 for result in results)),
        ("Largest L2", max(result.l2 for result in results)),
        ("Time ÷ the sum of the three runs alone", median(ratios)),
        (f"Target on top for {len(OTHERS)} models that were not attacked", share(carried)),
    ]
    return table("ResNet-50, MobileNetV3 and ConvNeXt-T at once", ["", "Measured"], rows)


def _clip(photos: Sequence[Path]) -> str:
    results = [
        advnoise.attack(path, PHRASES[number % len(PHRASES)], model="clip")
        for number, path in enumerate(photos)
    ]
    vit = advnoise.attack(photos[0], "goldfish", model=MODELS[6])
    rows = [
        ("Reached", share([result.success for result in results])),
        ("Largest L2", max(result.l2 for result in results)),
        ("Median time ÷ ViT-B/16's", median(result.seconds for result in results) / vit.seconds),
    ]
    return table("CLIP, with a phrase as the target", ["", "Measured"], rows)


def squares(photos: Sequence[Path]) -> str:
    peers.install()
    cases = [cases_of(path, 1, SMALL)[0] for path in photos]
    rows = []
    for name, run in {"square": _our_square, "torchattacks Square": _their_square}.items():
        flipped, queries = zip(*(run(c, seed) for c in cases for seed in range(SEEDS)), strict=True)
        rows.append((name, share(flipped), median(queries), sum(queries) / len(queries)))
    headings = ["Attack", "Label changed", "Median queries", "Mean queries"]
    return table("Without gradients: ResNet-18, no target, L∞ 0.05", headings, rows)


def _our_square(case: Case, seed: int) -> tuple[bool, int]:
    result = advnoise.attack(case.photo, None, "square", SMALL, seed=seed, queries=BUDGET)
    return judge(replace(case, target=None), result.image, SMALL)[0], result.queries


def _their_square(case: Case, seed: int) -> tuple[bool, int]:
    import torchattacks

    model, queries = peers.OnPixels(), []
    model.model = stock(SMALL)[0]
    model.register_forward_hook(lambda _, batch, __: queries.append(len(batch[0])))
    run = torchattacks.Square(model, eps=0.05, n_queries=BUDGET, seed=seed)
    picture = peers.picture_of(run(peers.batch_of(case), torch.tensor([case.label])))
    return judge(replace(case, target=None), picture, SMALL)[0], sum(queries)
