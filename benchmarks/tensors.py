"""`advnoise.perturb` beside the PGD of torchattacks, Foolbox and adv-lib, on the same batches."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import torch
import typer
from torch import Tensor

import advnoise
from advnoise.evaluation.settings import spelled
from advnoise.settings import NORMS
from benchmarks import peers, report
from benchmarks.autoattack import Audit, cifar_audits, imagenet_audit

ITERATIONS = 10
STEP = 0.25
"""The peers', as a share of eps: torchattacks' default, and the 2.5 ÷ steps of Madry et al."""
BATCHES = 1, 32, 256
Attack = Callable[[Tensor, Tensor], Tensor]


def attacks(audit: Audit) -> dict[str, Attack]:
    import foolbox
    import torchattacks
    from adv_lib.attacks import pgd_linf

    module, eps, linf = audit.module, audit.eps, audit.norm == "linf"
    theirs = torchattacks.PGD if linf else torchattacks.PGDL2
    wrapped = foolbox.PyTorchModel(module, (0, 1), device=audit.levels.device)
    fool = foolbox.attacks.LinfPGD if linf else foolbox.attacks.L2PGD
    fool = fool(rel_stepsize=STEP, steps=ITERATIONS)

    def ours(iterations: int) -> Attack:
        asked: dict[str, Any] = {"norm": audit.norm, "eps": eps, "iterations": iterations}
        return lambda x, y: advnoise.perturb(module, x, y, "pgd", **asked).inputs

    found = {
        "advnoise": ours(ITERATIONS),
        "half": ours(ITERATIONS // 2),
        "torchattacks": theirs(module, eps, STEP * eps, ITERATIONS),
        "Foolbox": lambda x, y: fool(wrapped, x, y, epsilons=eps)[1],
    }
    if linf:  # it has no PGD in L2
        found["adv-lib"] = lambda x, y: pgd_linf(
            module, x, y, eps, steps=ITERATIONS, relative_step_size=STEP
        )
    return found


def rows(audit: Audit, repeats: int, fewest: int, largest: int) -> Iterator[list[object]]:
    """Small batches go through the `fewest` first pictures. A large one repeats the pictures."""
    audit.module.eval()
    rivals = attacks(audit)
    for size in (size for size in BATCHES if size <= largest):
        taken = torch.arange(max(fewest, size)) % len(audit.labels)
        inputs, labels = audit.levels[taken] / 255, audit.labels[taken]
        seconds: dict[str, list[float]] = {name: [] for name in rivals}
        fooled = {}
        for _ in range(repeats):
            for name, attack in rivals.items():
                torch.manual_seed(0)
                start = time.perf_counter()
                found = torch.cat(list(map(attack, inputs.split(size), labels.split(size))))
                found.sum().item()  # waits for a GPU
                seconds[name].append(time.perf_counter() - start)
                fooled[name] = len(labels) - replace(audit, labels=labels).right(found)
        times = {name: 1000 * median(each) * size / len(labels) for name, each in seconds.items()}
        cells = [f"{fooled[name]}; {times[name]:.0f}" for name in rivals]
        ratios = [times[name] / min(list(times.values())[2:]) for name in ("advnoise", "half")]
        ball = f"{NORMS[audit.norm]} {spelled(audit.eps)}"
        yield [audit.name, ball, size, len(labels), *cells, *["-"] * (5 - len(cells)), *ratios]


def main(
    cifar: Annotated[Path | None, typer.Option(help="CNN-A-Adv's .pt, and an .npz.")] = None,
    imagenet: Annotated[Path | None, typer.Option(help="A subfolder for each WordNet id.")] = None,
    largest: Annotated[int, typer.Option(help="Batch. ResNet-18 takes half an hour at 256.")] = 256,
) -> None:
    """Pictures fooled, and milliseconds for a batch. Repeats are interleaved."""
    peers.install()
    table = [
        row
        for audit in (cifar_audits(cifar) if cifar else ())
        for row in rows(audit, 9, 64, largest)
    ]
    table += rows(imagenet_audit(imagenet, 56, "linf", 1 / 255), 1, 8, largest) if imagenet else ()
    names = "advnoise", "In 5 steps", "torchattacks", "Foolbox", "adv-lib"
    headings = "Model", "Ball", "Batch", "Pictures", *names, "Our time ÷ the least", "In 5 steps"
    print(report.table("PGD: pictures fooled; ms for a batch", headings, table))


if __name__ == "__main__":
    typer.run(main)
