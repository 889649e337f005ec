"""The rows that the command and the page both show. A label stands beside its own probability."""

import itertools
from collections.abc import Iterable, Iterator

from advnoise.labels import Aim
from advnoise.models.catalogue import MENU
from advnoise.reports.records import Finding, Report
from advnoise.reports.sentences import percent, probability_title


def probability_heading(aim: Aim) -> str:
    """The heading for a run's probability, which names the target or the true label."""
    if aim.true_label:
        return f"Probability of anything but {aim.true_label.name}"
    return probability_title(aim.target.name if aim.target else None)


def outcome_headings(aim: Aim) -> tuple[str, ...]:
    return "Reached", "Top class", probability_heading(aim), "L2", "Iterations", "Seconds"


def finding_headings(aim: Aim) -> tuple[str, ...]:
    goal = probability_heading(aim)
    return "Group", "Edit", "Model", "Holds", "Top class", goal, "Clean photo, same edit"


def outcome_row(report: Report) -> tuple[str, ...]:
    return (
        "yes" if report.success else "no",
        _with_probability(report.after[0].description, report.after[0].probability),
        percent(report.probability),
        f"{report.l2:.2f}",
        str(report.iterations),
        f"{report.seconds:.1f}",
    )


def finding_rows(findings: Iterable[Finding]) -> Iterator[tuple[str, ...]]:
    """A group is named in its first row."""
    for group, rows in itertools.groupby(findings, lambda finding: finding.group):
        for number, finding in enumerate(rows):
            yield "" if number else group, *_finding_row(finding)


def _finding_row(finding: Finding) -> tuple[str, ...]:
    clean = finding.clean
    return (
        finding.edit,
        MENU.get(finding.model, finding.model),
        {True: "yes", False: "no", None: "-"}[finding.holds],
        _with_probability(finding.label, finding.label_probability),
        "-" if finding.probability is None else percent(finding.probability),
        _with_probability(clean.description, clean.probability) if clean else "-",
    )


def _with_probability(label: str, probability: float) -> str:
    return f"{label}, {percent(probability)}"
