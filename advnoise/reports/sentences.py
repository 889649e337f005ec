"""The plain sentences that say how a run ended."""

import math

from advnoise.methods import METHODS
from advnoise.methods.base import Outcome
from advnoise.options import Options
from advnoise.reports.records import AS_SAVED, DRAWS_TO_WIN, Report

INVISIBLE, NOTICEABLE = 5, 10


def percent(probability: float) -> str:
    """Rounded down, so that a near miss never reads as the threshold itself."""
    return f"{math.floor(probability * 1000 + 1e-6) / 10:.1f}%"


def visibility(l2: float) -> str:
    if l2 < INVISIBLE:
        return "invisible"
    return "noticeable" if l2 > NOTICEABLE else "barely visible"


def noise(l2: float, options: Options) -> str:
    note = ", JPEG's own error included" if options.format == "jpeg" else f", {visibility(l2)}"
    return f"L2 {l2:.2f}{note}"


def probability_title(target: str | None) -> str:
    return "Probability of any other class" if target is None else f"Probability of {target}"


def message(report: Report) -> str:
    if not report.success:
        return f"Not reached: {_shortfall(report)}. {_advice(report)}"
    was, now = report.before[0].label, f'"{report.label}" at {percent(report.after[0].probability)}'
    if report.target and report.target_index is None:
        now += f', and "{report.target}" in all at {percent(report.probability)}'
    size = f" ({noise(report.l2, report.options)})" if report.l2 else ""
    if report.ending.outcome is not Outcome.UNNEEDED:
        text = f'Reached: "{was}" is now {now}{size}.'
    elif report.ending.met_before:
        text = f"The photo already meets the goal: {now}. No noise was added{size}."
    else:
        encoding = f"{report.options.format.upper()} encoding"
        text = f'The {encoding} alone did it: "{was}" is now {now}. No noise was added{size}.'
    if report.options.survive:
        text += " It survives JPEG 90, JPEG 75 and half size."
    if report.ending.random:
        text += (
            f" The model is random: the goal held in all of {DRAWS_TO_WIN} fresh draws, "
            "so it holds in at least 95% of them."
        )
    return text


def _shortfall(report: Report) -> str:
    if report.ending.lost != AS_SAVED:
        return f'the picture meets the goal, but not in the view "{report.ending.lost}"'
    left = report.true_label or report.before[0].label
    subject = f'"{report.target}"' if report.target else f'anything but "{left}"'
    threshold = report.options.threshold
    needed = f" of the {threshold * 100:g}% needed" if report.probability < threshold else ""
    text = f"{subject} got to {percent(report.probability)}{needed}"
    text += f', and the model sees "{report.label}"'
    if report.ending.random:
        text += " on average. The model is random, and the goal must hold in 95% of draws"
    return text


def _advice(report: Report) -> str:
    if report.ending.outcome is Outcome.FLAT:
        return "The model's gradient is zero here, so no setting helps: try another model."
    return METHODS[report.options.method].advice
