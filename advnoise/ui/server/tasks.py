"""The tasks that the page can ask for, and the events that they yield. `ui/work/` does them."""

from dataclasses import dataclass
from pathlib import Path

from advnoise.images import files
from advnoise.options import RULES, Options
from advnoise.reports.records import Record, Report
from advnoise.ui.server.engine import Task
from advnoise.ui.server.request import WHY_GONE, Request

warm_up = Task("models.warm_up")
ranking = Task("runs.ranking")
attack = Task("runs.attack")
comparison = Task("runs.comparison")
prices = Task("runs.prices")
findings = Task("followups.findings")
heat_maps = Task("followups.heat_maps")
figure = Task("followups.figure")
boundaries = Task("lessons.boundaries")
digit_attempts = Task("lessons.attempts")
fooling_budgets = Task("lessons.fooling_budgets")
train_sticker = Task("stickers.train")
place_sticker = Task("stickers.place")
save_placed_sticker = Task("stickers.save_placed")

STOP_FILE = "stop"
"""Creating this file stops a run with its best result. A file also reaches ZeroGPU's process."""
RESULT_GONE = f"This result is gone. {WHY_GONE} Press Run to make it again."
COMPARED_UNDER = [name for name in RULES if name not in ("method", "norm", "keep_going")]
"""The options that hold for every method of a comparison."""
PRICED_UNDER = [name for name in COMPARED_UNDER if name != "threshold"]


@dataclass(frozen=True)
class Progress:
    record: Record
    verified_l2: float | None


@dataclass(frozen=True)
class Finished:
    report: Report
    folder: Path


def gradients(options: Options) -> int:
    """An estimate of the most gradient evaluations that a run can need."""
    return options.iterations * options.overtime * (3 if options.survive else 1)


def result_path(request: Request, folder: Path) -> Path:
    return folder / files.result_name(request.photo, request.options.format)
