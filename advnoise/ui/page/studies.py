"""The studies that run several attacks on the chosen photo and goal."""

import math
from collections.abc import Callable, Sequence

from advnoise.methods import METHODS, able_methods
from advnoise.reports import tables
from advnoise.reports.records import THRESHOLDS, Report
from advnoise.reports.sentences import LEAST_NOISE
from advnoise.ui.page.panels import Panel
from advnoise.ui.page.state import Form
from advnoise.ui.page.visitors import Visitor
from advnoise.ui.page.wiring import Wiring
from advnoise.ui.render import charts, markup, pictures
from advnoise.ui.server import tasks
from advnoise.ui.server.tasks import Finished
from advnoise.ui.server.worker import Ticks


def build(wiring: Wiring) -> None:
    compare = _panel(wiring, "compare", tasks.comparison, _comparison, tasks.COMPARED_UNDER, 1000)
    about = "See which method gets there first, and which needs the least noise."
    compare.lay_out(about, "Compare methods")
    price = _panel(wiring, "price", tasks.prices, _prices, tasks.PRICED_UNDER, 300, LEAST_NOISE)
    about = "See how little more noise it takes to make the model nearly certain."
    price.lay_out(about, "Price of confidence")


def _panel(
    wiring: Wiring,
    name: str,
    task: tasks.Task,
    draw: Callable[[Sequence[Finished]], str],
    options: list[str],
    gradients: int,
    gradient_work: str = "",
) -> Panel:
    """A study's output stays until the photo, the models, the goal or one of `options` changes."""

    def start(visitor: Visitor, form: Form) -> Ticks:
        request, folder = form.settled_request(form.study_options(options)), visitor.new_folder()
        return visitor.start(task, request, folder, models=request.models, gradients=gradients)

    return Panel(
        wiring,
        name,
        start,
        lambda _, outcomes: draw(outcomes),
        lambda form: (form.attack_inputs, form.study_options(options)),
        gradient_work,
    )


def _card(outcome: Finished, title: str, with_picture: bool) -> str:
    _, after, noise = pictures.views(outcome.report, outcome.folder)
    images = markup.image(after, f"The picture for {title}") * with_picture
    images += markup.image(noise, f"The noise for {title}, magnified")
    return markup.captioned(title + ("" if outcome.report.success else " (not reached)"), images)


def _first_success(report: Report) -> str:
    return "never" if report.seconds_to_success is None else f"{report.seconds_to_success:.2f}"


def _ends(method: str) -> str:
    if METHODS[method].limit is None:
        return "after one step"
    return "after shrinking" if METHODS[method].shrinks else "at first success"


def _comparison(outcomes: Sequence[Finished]) -> str:
    named = [(o.report.options.method, o.report, f"c{n % 7}") for n, o in enumerate(outcomes)]
    first = outcomes[0].report
    runs = [(report.history, "", style) for _, report, style in named]
    mark = {True: "", False: " (not reached)"}
    times = [(name, r.seconds_to_success or 0, _first_success(r), c) for name, r, c in named]
    sizes = [(name, r.l2, f"{r.l2:.2f}{mark[r.success]}", c) for name, r, c in named]
    rows = [(name, _ends(name), _first_success(r), *tables.outcome_row(r)) for name, r, _ in named]
    headings = "Method", "Ends", "Seconds to first success", *tables.outcome_headings(first.aim)
    under = [f"threshold {first.options.threshold:g}", *markup.unusual(first.options)]
    lead = f"Each at its own defaults, with: {', '.join(under)}."
    if not METHODS[first.options.method].needs_gradients:
        lead += " The other methods take gradients, which this model does not give."
    elif first.options.survive:
        unable = [name for name in able_methods(False) if name not in able_methods(True)]
        lead += f" Left out, as they cannot survive sharing: {', '.join(unable)}."
    return (
        markup.paragraph(lead)
        + markup.table(headings, rows)
        + markup.side_by_side(
            charts.bars("Seconds to the first success", times), charts.bars("Final L2", sizes)
        )
        + markup.side_by_side(*markup.progress_plots(runs, first.aim, first.options.threshold))
        + charts.legend({style: name for name, _, style in named})
        + f"<p>Each picture, and its noise ×{pictures.MAGNIFICATION}:</p>"
        + markup.side_by_side(
            *(_card(o, o.report.options.method, True) for o in outcomes), style="cards"
        )
    )


def _prices(outcomes: Sequence[Finished]) -> str:
    def odds(threshold: float) -> float:
        return math.log(threshold / (1 - threshold))

    ordered = sorted(outcomes, key=lambda outcome: outcome.report.options.threshold)
    reports = [outcome.report for outcome in ordered]
    points = [(odds(report.options.threshold), report.l2) for report in reports if report.success]
    curve = charts.lines(
        "The least L2 found",
        "Threshold, on a log-odds scale",
        [charts.Curve(points, style="now dots values")],
        [(odds(threshold), f"{threshold:g}") for threshold in THRESHOLDS],
        charts.ticks_to(1.15 * max((l2 for _, l2 in points), default=1)),
    )
    rows = [(f"{report.options.threshold:g}", *tables.outcome_row(report)) for report in reports]
    cards = [_card(o, f"Threshold {o.report.options.threshold:g}", False) for o in ordered]
    under = ", ".join([reports[0].options.method, *markup.unusual(reports[0].options)])
    flat = " The curve is flat where surviving takes more noise than the threshold does."
    return (
        markup.paragraph(
            f"Each at its own threshold, with: {under}." + flat * bool(reports[0].options.survive)
        )
        + markup.side_by_side(curve, style="narrow")
        + markup.table(("Threshold", *tables.outcome_headings(reports[0].aim)), rows)
        + f"<p>The noise ×{pictures.MAGNIFICATION}:</p>"
        + markup.side_by_side(*cards, style="cards")
    )
