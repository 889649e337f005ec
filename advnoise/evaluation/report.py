"""The HTML report. The template escapes every name, and the chart holds none."""

__lazy_modules__ = ["matplotlib.figure", "matplotlib.ticker"]

import base64
import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

import jinja2
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import pil_to_tensor

from advnoise.evaluation import wording
from advnoise.evaluation.batch import encoded
from advnoise.evaluation.records import Figures, PhotoRecord
from advnoise.evaluation.schedule import REVISION
from advnoise.evaluation.settings import spelled
from advnoise.settings import NORMS

EXHIBITS, ROWS = 6, 10
INK = "#c2410c"


@dataclass(frozen=True)
class Exhibit:
    record: PhotoRecord
    photo: Tensor
    png: str

    def pictures(self) -> dict[str, str]:
        """By caption, as PNG in Base64. The noise is stretched until it can be seen."""
        noise = (
            pil_to_tensor(Image.open(io.BytesIO(base64.b64decode(self.png)))).float() - self.photo
        )
        gain = 127 / noise.abs().max().clamp(min=1)
        return {
            self.record.label: encoded(self.photo),
            f"noise ×{gain:.3g}": encoded((128 + gain * noise).round().byte()),
            f"→ {self.record.fooled_as}": self.png,
        }


def page(figures: Figures, easiest: Sequence[Exhibit], repeat: str) -> str:
    source = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    confusions = Counter((r.label, r.fooled_as) for r in figures.records if r.fooled_as is not None)
    return template.render(
        figures=figures,
        norm=NORMS[figures.settings.norm],
        largest=figures.settings.eps[-1],
        spelled=spelled,
        table=wording.table(figures),
        caveat=wording.UPPER_BOUND,
        notes=wording.notes(figures).values(),
        curve=_curve(figures),
        weakest=_weakest(figures),
        confusions=confusions.most_common(ROWS),
        easiest=easiest,
        repeat=repeat,
        versions=f"revision {REVISION} of the attacks and torch {torch.__version__}",
    )


def _weakest(figures: Figures) -> list[dict[str, Any]]:
    """By their accuracy at the largest eps, and then at each smaller one."""
    classes: dict[tuple[str, int | None], list[PhotoRecord]] = defaultdict(list)
    for record in figures.records:
        classes[record.label, record.label_index].append(record)
    budgets = sorted({0, *figures.settings.eps})
    rows: list[dict[str, Any]] = []
    for (name, _), records in classes.items():
        shares = [sum(record.stands(eps) for record in records) / len(records) for eps in budgets]
        rows.append({"name": name, "photos": len(records), "shares": shares})
    return sorted(rows, key=lambda row: (row["shares"][::-1], -row["photos"]))[:ROWS]


def _curve(figures: Figures) -> str:

    budgets = sorted({0, *figures.settings.eps})
    shares = [figures.right(eps) / len(figures.records) for eps in budgets]
    lows, highs = zip(*map(figures.interval, budgets), strict=True)
    figure = Figure((5.4, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(budgets, lows, highs, color=INK, alpha=0.15, linewidth=0)
    axes.plot(budgets, shares, "o-", color=INK, clip_on=False, zorder=3)
    if len(budgets) <= ROWS:
        axes.set_xticks(budgets, [spelled(eps)[:7] for eps in budgets])
    axes.set(xlabel=f"eps ({NORMS[figures.settings.norm]})", ylabel="Accuracy", ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color="#e7e5e4")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    file = io.StringIO()
    figure.savefig(
        file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return "<svg" + file.getvalue().partition("<svg")[2]
