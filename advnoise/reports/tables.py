"""The rows that the command and the page both show. A label stands beside its own probability."""

from advnoise.models.catalogue import MENU
from advnoise.models.labels import Aim
from advnoise.reports.records import Finding, Report
from advnoise.reports.sentences import percent, probability_title


def probability_heading(aim: Aim | None) -> str:
    """Says whose probability a run's is. Without the aim it can only be vague."""
    if aim is None:
        return "Goal's probability"
    if aim.true_label:
        return f"Probability of anything but {aim.true_label.name}"
    return probability_title(aim.target.name if aim.target else None)


def outcome_headings(aim: Aim | None = None) -> tuple[str, ...]:
    return "Reached", "Top class", probability_heading(aim), "L2", "Iterations", "Seconds"


def finding_headings(aim: Aim | None = None) -> tuple[str, ...]:
    goal = probability_heading(aim)
    return "Edit", "Model", "Holds", "Top class", goal, "Clean photo, same edit"


OUTCOME_HEADINGS, FINDING_HEADINGS = outcome_headings(), finding_headings()


def outcome_row(report: Report) -> tuple[str, ...]:
    return (
        "yes" if report.success else "no",
        _with_probability(report.label, report.after[0].probability),
        percent(report.probability),
        f"{report.l2:.2f}",
        str(report.iterations),
        f"{report.seconds:.1f}",
    )


def finding_row(finding: Finding) -> tuple[str, ...]:
    clean = finding.clean
    return (
        finding.edit,
        MENU.get(finding.model, finding.model),
        {True: "yes", False: "no", None: "-"}[finding.holds],
        _with_probability(finding.label, finding.label_probability),
        "-" if finding.probability is None else percent(finding.probability),
        _with_probability(clean.label, clean.probability) if clean else "-",
    )


def _with_probability(label: str, probability: float) -> str:
    return f"{label}, {percent(probability)}"
