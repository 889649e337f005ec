"""`advnoise.evaluate` beside standard AutoAttack, on the same pictures and one thread.

AutoAttack's outcomes are kept in autoattack.json, by model, pictures and ball. Its seconds there
compare only on the processor that they name: elsewhere, or with --fresh, it is run again.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms import v2

import advnoise
from advnoise.evaluation.settings import spelled
from advnoise.labels import imagenet
from advnoise.models import mnist
from advnoise.models.sources import digits
from advnoise.settings import NORMS
from benchmarks import peers, report
from benchmarks.cases import stock

STORED = Path(__file__).with_name("autoattack.json")
HEADINGS = (
    *("Model", "Ball", "Pictures", "Right", "AutoAttack, floats", "AutoAttack, rounded"),
    *("advnoise", "AutoAttack, s", "advnoise, s", "Times sooner"),
)


@dataclass(frozen=True)
class Audit:
    name: str
    module: nn.Module
    """From pixels on the 0–1 scale."""
    levels: Tensor
    labels: Tensor
    norm: str
    eps: float

    @property
    def key(self) -> str:
        tensors = [*self.module.parameters(), self.levels, self.labels]
        digest = hashlib.sha256(b"".join(t.detach().numpy().tobytes() for t in tensors))
        return f"{self.name} {self.norm} {spelled(self.eps)} {digest.hexdigest()[:12]}"

    def right(self, pixels: Tensor) -> int:
        with torch.no_grad():
            return int((self.module(pixels).argmax(1) == self.labels).sum())


class Normalise(nn.Module):
    def __init__(self, mean: list[float], std: list[float]) -> None:
        super().__init__()
        self.mean, self.std = (nn.Buffer(torch.tensor(v).view(-1, 1, 1)) for v in (mean, std))

    def forward(self, batch: Tensor) -> Tensor:
        return (batch - self.mean) / self.std


def shipped_audits() -> Iterator[Audit]:
    with np.load(mnist.HELD_OUT) as arrays:
        levels, labels = torch.tensor(arrays["pictures"])[:, None], torch.tensor(arrays["labels"])
    balls = (
        ("digits-robust", "linf", 76 / 255),
        ("digits-robust", "l2", 1.5),
        ("digits", "linf", 25 / 255),
    )
    for name, norm, eps in balls:
        module = digits.network()
        module.load_state_dict(torch.load(mnist.FOLDER / f"{name}.pt"))
        yield Audit(name, module, levels, labels, norm, eps)


def _small_network(channels: int, features: int, weights: Path) -> nn.Module:
    """Both published models have these layers."""
    module = nn.Sequential(
        *(nn.Conv2d(channels, 16, 4, 2, 1), nn.ReLU(), nn.Conv2d(16, 32, 4, 2, 1), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(features, 100), nn.ReLU(), nn.Linear(100, 10)),
    )
    module.load_state_dict(torch.load(weights, map_location="cpu"))
    return module


def _pictures(folder: Path) -> tuple[Tensor, Tensor]:
    with np.load(next(folder.glob("*.npz"))) as arrays:
        return torch.tensor(arrays["pictures"]), torch.tensor(arrays["labels"]).long()


def published_audits(folder: Path) -> Iterator[Audit]:
    """The MNIST model of Wong, Rice and Kolter (2020), from locuslab/fast_adversarial."""
    module, (levels, labels) = (
        _small_network(1, 1568, next(folder.glob("*.pth"))),
        _pictures(folder),
    )
    for norm, eps in ("linf", 76 / 255), ("l2", 2.0):
        yield Audit("Wong et al. 2020", module, levels.view(-1, 1, 28, 28), labels, norm, eps)


def cifar_audits(folder: Path) -> Iterator[Audit]:
    """CNN-A-Adv of Dathathri et al. (2020), from Verified-Intelligence/alpha-beta-CROWN."""
    mean, std = torch.tensor([[125.3, 123.0, 113.9], [63.0, 62.1, 66.7]]).div(255).tolist()
    network, (levels, labels) = (
        _small_network(3, 2048, next(folder.glob("*.pt"))),
        _pictures(folder),
    )
    module, levels = nn.Sequential(Normalise(mean, std), network), levels.movedim(3, 1).contiguous()
    for norm, eps in ("linf", 2 / 255), ("linf", 8 / 255), ("l2", 0.5):
        yield Audit("CNN-A-Adv", module, levels, labels, norm, eps)


def imagenet_audit(folder: Path, count: int, norm: str, eps: float) -> Audit:
    paths = sorted(folder.glob("*/*"))[:count]
    crop = v2.Compose([v2.Resize(256), v2.CenterCrop(224), v2.PILToTensor()])
    levels = torch.stack([crop(Image.open(path).convert("RGB")) for path in paths])
    ids = [{*aliases} for aliases in imagenet().aliases]
    labels = [next(n for n, names in enumerate(ids) if p.parent.name in names) for p in paths]
    normalise = Normalise([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    module = nn.Sequential(normalise, stock("resnet18.tv_in1k")[0])
    return Audit("ResNet-18", module, levels, torch.tensor(labels), norm, eps)


def imagenet_audits(folder: Path) -> list[Audit]:
    """On few photos, since each one that stands costs AutoAttack minutes."""
    return [imagenet_audit(folder, 16, "l2", 0.35), imagenet_audit(folder, 24, "l2", 0.5)]


def processor() -> str:
    return str(torch.cpu.get_capabilities().get("cpu_name"))


def autoattack(audit: Audit) -> dict[str, Any]:
    """Weights are frozen, and a rounded example counts even if it left the ball: both help it."""
    peers.install()
    from pyautoattack import AutoAttack

    module = audit.module.eval().requires_grad_(False)
    run = AutoAttack(module, norm=audit.norm.capitalize(), eps=audit.eps, seed=0)
    started = time.process_time()
    found, _ = run.run_standard_evaluation(audit.levels / 255, audit.labels, batch_size=300)
    return {
        "seconds": round(time.process_time() - started, 1),
        "floats": audit.right(found),
        "rounded": audit.right((found * 255).round() / 255),
        "processor": processor(),
    }


def remembered(audit: Audit, fresh: bool) -> dict[str, Any]:
    stored = json.loads(STORED.read_text("utf-8"))
    if fresh or stored.get(audit.key, {}).get("processor") != processor():
        stored[audit.key] = autoattack(audit)
        STORED.write_text(json.dumps(stored, indent=1) + "\n", "utf-8")
    return stored[audit.key]


def row(audit: Audit, fresh: bool) -> tuple[object, ...]:
    theirs = remembered(audit, fresh)
    size = audit.levels.shape[-1]
    model = advnoise.Classifier(audit.module, size=size, mean=0, std=1, device="cpu")
    pairs = list(zip(audit.levels, audit.labels, strict=True))
    started = time.process_time()
    ours = advnoise.evaluate(pairs, model, audit.eps, audit.norm)
    seconds = time.process_time() - started
    return (
        *(audit.name, f"{NORMS[audit.norm]} {spelled(audit.eps)}", len(pairs), ours.right(0)),
        *(theirs["floats"], theirs["rounded"], ours.right(audit.eps)),
        *(theirs["seconds"], seconds, theirs["seconds"] / seconds),
    )


def measure(audits: list[Audit], fresh: bool = False) -> str:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        rows = [row(audit, fresh) for audit in audits]
    finally:
        torch.set_num_threads(threads)
    return report.table("Pictures still right, and CPU seconds on one thread", HEADINGS, rows)


def main(
    published: Annotated[
        Path | None, typer.Option(help="Wong et al.'s .pth, and an .npz of pictures and labels.")
    ] = None,
    imagenet: Annotated[Path | None, typer.Option(help="A subfolder for each WordNet id.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run AutoAttack again.")] = False,
) -> None:
    """Compare on the digits in the package, and on the folders given."""
    audits = [*(published_audits(published) if published else ()), *shipped_audits()]
    print(measure([*audits, *(imagenet_audits(imagenet) if imagenet else ())], fresh))


if __name__ == "__main__":
    typer.run(main)
