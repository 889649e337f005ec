"""The rows that the command and the page both show."""

from advnoise.models.catalogue import MENU
from advnoise.reports.records import Finding, Report
from advnoise.reports.sentences import percent

OUTCOME_HEADINGS = ("Reached", "Label", "Probability", "L2", "Iterations", "Seconds")
FINDING_HEADINGS = ("Edit", "Model", "Holds", "Label", "Probability", "Clean photo, same edit")


def outcome_row(report: Report) -> tuple[str, ...]:
    return (
        "yes" if report.success else "no",
        report.label,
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
        finding.label,
        "-" if finding.probability is None else percent(finding.probability),
        f"{clean.label}, {percent(clean.probability)}" if clean else "-",
    )
