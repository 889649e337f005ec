"""The default method on small robust models, beside adv-lib's DDN, FMN and ALMA at 1000 steps."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer
from torch import Tensor
from torchvision.transforms.functional import to_pil_image

import advnoise
from benchmarks import peers, report
from benchmarks.autoattack import Audit, cifar_audits, published_audits, shipped_audits

STEPS = 1000
TUNED_ON, PICTURES = 20, 30
"""Of those that a model gets right, the first are passed over and the next are used."""


def _peers(audit: Audit, norm: str, targeted: bool) -> list[Callable[[Tensor, Tensor], Tensor]]:
    from adv_lib.attacks import alma, ddn, fmn

    def rounded(batch: Tensor) -> Tensor:
        return audit.module(batch + ((255 * batch).round() / 255 - batch).detach())

    if norm == "linf":  # with its paper's step for L∞
        return [partial(fmn, rounded, norm=math.inf, targeted=targeted, steps=STEPS, α_init=10)]
    return [
        partial(ddn, audit.module, targeted=targeted, steps=STEPS),
        partial(fmn, rounded, norm=2, targeted=targeted, steps=STEPS),
        partial(alma, rounded, targeted=targeted, num_steps=STEPS, init_lr_distance=0.1),
    ]


def row(audit: Audit, norm: str, targeted: bool) -> Iterator[object]:
    module = audit.module.eval().requires_grad_(False)
    right = (module(audit.levels / 255).argmax(1) == audit.labels).nonzero()[:, 0]
    chosen = right[TUNED_ON:][:PICTURES]
    inputs, labels = audit.levels[chosen] / 255, audit.labels[chosen]
    labels = (labels + 1 + torch.arange(PICTURES) % 9) % 10 if targeted else labels

    def sizes(found: Tensor) -> Tensor:
        found = (255 * found.detach()).round() / 255
        size = (found - inputs).flatten(1).norm(2 if norm == "l2" else math.inf, 1)
        return size.where((module(found).argmax(1) == labels) == targeted, math.inf)

    rivals = _peers(audit, norm, targeted)
    least = torch.stack([sizes(peer(inputs, labels)) for peer in rivals]).amin(0)
    start = time.perf_counter()
    rivals[0](inputs[:1], labels[:1])
    theirs = time.perf_counter() - start

    model, found = advnoise.Classifier(module, size=inputs.shape[-1], mean=0, std=1), []
    start = time.perf_counter()
    for picture, label in zip(audit.levels[chosen], labels.tolist(), strict=True):
        asked = to_pil_image(picture), label if targeted else None
        result = advnoise.attack(*asked, model=model, threshold=0, norm=norm)
        found.append(torch.tensor(result.noise).movedim(2, 0)[: len(picture)] / 255)
    seconds = (time.perf_counter() - start) / PICTURES
    ours = sizes(inputs + torch.stack(found))
    ratios = (ours / least)[least.isfinite()]
    yield from (audit.name, norm, "yes" if targeted else "no")
    yield from (int(each.isinf().sum()) for each in (ours, least))
    yield f"{ratios.log().mean().exp():.3f}"
    yield f"{ratios.min():.2f}–{ratios.max():.2f}"
    yield round(seconds / theirs, 2)


def main(
    published: Annotated[Path | None, typer.Option(help="As for benchmarks.autoattack.")] = None,
    cifar: Annotated[Path | None, typer.Option(help="As for benchmarks.tensors.")] = None,
) -> None:
    """Our noise over the least of the peers', for each picture."""
    peers.install()
    audits = [next(shipped_audits())]
    audits += [next(published_audits(published))] if published else []
    audits += [next(cifar_audits(cifar))] if cifar else []
    rows = [[*row(a, norm, t)] for norm in ("l2", "linf") for a in audits for t in (False, True)]
    ratios = "Our noise ÷ the least", "Range", "Our time ÷ a peer's"
    headings = "Model", "Norm", "Target", "Our misses", "Missed by all peers", *ratios
    print(report.table("The least noise on robust models", headings, rows))


if __name__ == "__main__":
    typer.run(main)
