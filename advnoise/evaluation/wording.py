"""The table and the sentences that the command and the report both show."""

from advnoise.evaluation.model_under_test import EOT_DRAWS
from advnoise.evaluation.records import Figures
from advnoise.evaluation.settings import spelled
from advnoise.models.classifier import DRAWS
from advnoise.settings import NORMS, whole_levels

UPPER_BOUND = (
    "Robust accuracy is an upper bound: a stronger attack can only lower it. "
    "A photo that is misclassified to begin with counts as not robust."
)
NEAR_CHANCE = 0.15
"""As a share of the way from guessing to always being right."""
FEW_LEVELS = 16
"""Below this, one level more or less changes a figure by much."""
TELLING_SHARE = 0.01
"""Of the photos. If Square alone breaks this many, the gradients missed too much."""


def table(figures: Figures) -> list[tuple[str, ...]]:
    count = len(figures.records)
    rows: list[tuple[str, ...]]
    rows = [(f"eps ({NORMS[figures.settings.norm]})", "Accuracy", "95% interval", "Right")]
    for eps in sorted({0, *figures.settings.eps}):
        right, (low, high) = figures.right(eps), figures.interval(eps)
        shares = f"{right / count:.1%}", f"{low:.1%} – {high:.1%}"
        rows.append((spelled(eps) if eps else "clean", *shares, f"{right} of {count}"))
    return rows


def notes(figures: Figures) -> dict[str, str]:
    """What the reader must know before trusting the figures, by a name that programs can test."""
    found = {"model": figures.caveat} if figures.caveat else {}
    if figures.clean_accuracy < figures.chance + NEAR_CHANCE * (1 - figures.chance):
        found["near_chance"] = (
            f"Clean accuracy is {figures.clean_accuracy:.1%}, near chance ({figures.chance:.1%}). "
            "Check that the label order is the model's, and that the preprocessing (size, mean "
            "and std) is the one that it was trained with."
        )
    if figures.unreadable:
        found["unreadable"] = (
            f"{_photos(len(figures.unreadable))} could not be read. The figures are for the other "
            f"{len(figures.records)}."
        )
    if figures.unanswered:
        found["no_answer"] = (
            f"For {_photos(figures.unanswered)}, with or without noise, the model's scores had a "
            "NaN or tied the true class with another. That is no right answer, and counts as wrong."
        )
    if figures.flat:
        found["zero_gradient"] = (
            "The model's gradient is zero or missing, which masks its weakness from ordinary "
            "attacks and is no defence. Gradients were taken around the steps that hide them "
            "where that was possible (BPDA), and Square, which needs none, ran for longer. An "
            "attack made for this model may still do better."
        )
    elif bypassed := figures.broken_by("bypass"):
        found["masked_gradient"] = (
            f"The model's gradient may be masked: {_photos(bypassed)} fell to a gradient that "
            "goes around its first and last steps (BPDA)."
        )
    if (squared := figures.broken_by("square")) >= TELLING_SHARE * len(figures.records):
        found["square_beat_gradients"] = (
            f"Square, which uses no gradient, broke {_photos(squared)} that gradients left "
            "standing, so they may be masked. It ran for longer wherever it gained."
        )
    if figures.random:
        found["random"] = (
            f"The model is random. Each gradient is the mean of {EOT_DRAWS} draws (EOT), and each "
            f"verdict that of {DRAWS}; a single draw may answer otherwise."
        )
    if figures.settings.norm == "linf":
        for eps in figures.settings.eps:
            if eps * 255 - (levels := whole_levels(eps)) > 0.6 and levels < FEW_LEVELS:
                found["rounded_down"] = (
                    f"In 8 bits, eps {spelled(eps)} allows only {levels}/255. "
                    f"If you mean {levels + 1}/255, write that."
                )
    return found


def _photos(count: int) -> str:
    return f"{count} photo{'s' * (count != 1)}"
