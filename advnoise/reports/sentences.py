"""The plain sentences that say how a run ended."""

import math
from collections.abc import Sequence

from advnoise.labels.classes import NO_CLASS
from advnoise.methods import METHODS
from advnoise.models.catalogue import MENU
from advnoise.options import SCREENSHOTS, Options
from advnoise.reports.records import AS_SAVED, DRAWS_TO_WIN, Finding, Outcome, Report

LEAST_NOISE = "Finding the least noise"


def percent(probability: float) -> str:
    """Rounded down, so that a near miss never reads as the threshold itself."""
    return f"{math.floor(probability * 1000 + 1e-6) / 10:.1f}%"


def noise(l2: float, options: Options) -> str:
    return f"L2 {l2:.2f}" + (", JPEG's own error included" if options.format == "jpeg" else "")


def probability_title(target: str | None) -> str:
    return "Probability of any other class" if target is None else f"Probability of {target}"


def without_gradients(work: str) -> str:
    return f"{work} takes gradients, which this model does not give."


def message(report: Report) -> str:
    sentences = _reached(report) if report.success else _missed(report)
    if report.ending.outcome is Outcome.STOPPED:
        sentences.insert(0, "Stopped with the best so far." if report.success else "Stopped.")
    if not METHODS[report.options.method].needs_gradients:
        sentences.append(f"It took {report.queries} queries.")
    return " ".join([*sentences, *report.ending.caveats])


def summary(findings: Sequence[Finding]) -> str:
    """One sentence on the findings of `check`, of which the first is of the file as saved."""
    groups: dict[str, list[bool]] = {}
    for finding in findings:
        if finding.holds is not None:
            groups.setdefault(finding.group, []).append(finding.holds)
    saved = "holds" if all(groups.pop(AS_SAVED, [False])) else "does not hold"
    counts = [f"{sum(holds)} of {len(holds)} {group.lower()}" for group, holds in groups.items()]
    return f"It {saved} as saved" + (f", and holds for {', '.join(counts)}." if counts else ".")


def _reached(report: Report) -> list[str]:
    was, now = (
        report.before[0].description,
        f'"{report.after[0].description}" at {percent(report.after[0].probability)}',
    )
    if report.target and report.target_index is None:
        now += f', and "{report.target}" in all at {percent(report.probability)}'
    size = f" ({noise(report.l2, report.options)})" if report.l2 else ""
    if report.l2 and report.options.norm == "linf" and METHODS[report.options.method].shrinks:
        size = f" (L∞ {report.largest_change}/255, {noise(report.l2, report.options)})"
    if report.ending.outcome is not Outcome.UNNEEDED:
        sentences = [f'Reached: "{was}" is now {now}{size}.']
    elif report.ending.met_before:
        sentences = [f"The photo already meets the goal: {now}. No noise was added{size}."]
    else:
        cause = f"The {report.options.format.upper()} encoding alone did it"
        sentences = [f'{cause}: "{was}" is now {now}. No noise was added{size}.']
    if others := report.models[1:]:
        figures = (
            f"{MENU.get(other.model, other.model)} "
            f"({percent(other.probability) if report.target else other.label})"
            for other in others
        )
        sentences.append(f"It also holds on {', '.join(figures)}.")
    if report.options.survive == SCREENSHOTS:
        sentences.append("It survives JPEG, half size, other crops, a squash and a screenshot.")
    elif report.options.survive:
        sentences.append("It survives JPEG 90, JPEG 75, half size, and shrinking with JPEG 75.")
    if report.ending.random:
        sentences.append(
            f"The model is random: the goal held in all of {DRAWS_TO_WIN} fresh draws, "
            "so it holds in at least 95% of them."
        )
    return sentences


def _missed(report: Report) -> list[str]:
    sentences = [f"Not reached: {_shortfall(report)}."]
    if report.ending.random:
        sentences.append("The model is random, and the goal must hold in 95% of its draws.")
    method = METHODS[report.options.method]
    blind = method.needs_gradients and not report.ending.differentiable
    if report.ending.outcome is not Outcome.FLAT and not blind:
        return [*sentences, method.advice]
    cause = (
        "here, as it is after rounding or a threshold"
        if report.ending.differentiable
        else "because it has a step without gradients, such as NumPy, a codec or `no_grad`"
    )
    return [*sentences, f'The model\'s gradient is zero {cause}. Use the method "square".']


def _shortfall(report: Report) -> str:
    ending = report.ending
    where = f" on {ending.lost_on}" if len(report.models) > 1 else ""
    if ending.lost != AS_SAVED:
        return f'the picture meets the goal, but "{ending.lost}" undoes it{where}'
    seen = next(verdict for verdict in report.models if verdict.model == ending.lost_on)
    if seen.label_index == NO_CLASS:
        return f"with noise there is no answer{where}, since the model's scores have a NaN"
    left = report.true_label or report.before[0].description
    others = f'anything but "{left}"' if seen is report.models[0] else "any other class"
    subject = f'"{report.target}"' if report.target else others
    threshold = report.options.threshold
    needed = f" of the {threshold * 100:g}% needed" if seen.probability < threshold else ""
    if ending.on_top and needed:
        subject = "it" if report.target == seen.label else subject
        progress = f"{subject} got only {percent(seen.probability)}{needed}"
        return f'"{seen.label}" is on top{where}, but {progress}'
    progress = f"{subject} got to {percent(seen.probability)}{needed}{where}"
    return f'{progress}, and the model sees "{seen.label}"'
