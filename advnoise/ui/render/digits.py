"""The plain and the robust digit model side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from advnoise.reports.defence import BUDGETS, Attempt, accuracies
from advnoise.reports.sentences import percent
from advnoise.ui.render import charts, markup

TITLES = {"digits": "Plain", "digits-robust": "Robust"}
STYLES = {"digits": "c0", "digits-robust": "c1"}
ABOUT_CURVES = (
    "Measured with the same attack on 300 digits that neither model has seen. A stronger attack "
    "could only lower the curves. The robust model was trained against a budget of 0.3."
)


def picture(levels: Image.Image, description: str) -> str:
    return f'<img class="digit" src="{markup.inline(levels)}" alt="{description}">'


def attempts(found: Sequence[Attempt], budget: float, drawn: bool, guessed: bool) -> str:
    """The label of a digit that was `drawn` is `guessed` until the visitor gives it."""
    factor = min(int(BUDGETS[-1] / budget), 100) if budget else 1
    cards = (_card(attempt, budget, factor, guessed) for attempt in found)
    labels = _labels(found[0].truth, guessed) if drawn else ""
    return labels + markup.side_by_side(*cards, style="duel") + _curves(budget)


def _labels(truth: int, guessed: bool) -> str:
    words = f"{truth} is only the models' guess. Click what you drew:" if guessed else "You drew:"
    buttons = (
        markup.action(str(n), f"advnoise.defence.choose('digit_label', {n})", n == truth)
        for n in range(10)
    )
    return f'<p id="digit-label">{words} <span>{"".join(buttons)}</span></p>'


def _card(attempt: Attempt, budget: float, factor: int, guessed: bool) -> str:
    title, seen = TITLES[attempt.model], f"{attempt.label} at {percent(attempt.probability)}"
    noise = Image.fromarray((128 + factor * attempt.noise).clip(0, 255).astype(np.uint8))
    tone = "bad" if attempt.fooled else "good"
    if attempt.misread and guessed:
        verdict = f"Without noise it sees {seen}. If that is what you drew, click it above."
        tone = "plain"
    elif attempt.misread:
        verdict = f"Wrong without noise: it sees {seen}, not {attempt.truth}."
    elif attempt.fooled:
        verdict = f"Fooled at {budget:g}: the {attempt.truth} is now {seen}."
    else:
        verdict = f"Holds at {budget:g}: still {seen}."
    pictures = markup.side_by_side(
        markup.captioned(title, picture(Image.fromarray(attempt.picture), "The attacked digit")),
        markup.captioned(f"Noise ×{factor}", picture(noise, "The noise, magnified")),
        style="duel",
    )
    return f"<div>{pictures}{markup.notice(verdict, tone)}</div>"


def _curves(budget: float) -> str:
    curves = [charts.Curve([(budget, 0), (budget, 1)], style="rule")]
    keys, measured = {}, min(BUDGETS, key=lambda each: abs(each - budget))
    for model, curve in accuracies().items():
        curves.append(charts.Curve(list(curve.items()), style=f"{STYLES[model]} dots"))
        keys[STYLES[model]] = f"{TITLES[model]}: {percent(curve[measured])} at {measured:g}"
    across = charts.ticks_to(BUDGETS[-1], count=5)
    chart = charts.lines(
        "Accuracy under attack", "Budget", curves, across, charts.PROBABILITY_TICKS
    )
    beside = f'<div class="chart">{charts.legend(keys)}{markup.paragraph(ABOUT_CURVES)}</div>'
    return markup.side_by_side(chart, beside, style="pair centred")


def prices(least: Mapping[str, float]) -> str:
    """Compare the least budgets that fooled the models. One never fooled is not in `least`."""
    plain, robust = (least.get(model) for model in TITLES)
    if misread := [TITLES[model].lower() for model, budget in least.items() if budget == 0]:
        who = "Both models read" if misread[1:] else f"The {misread[0]} model reads"
        return markup.notice(f"{who} another digit without noise, so there is no price to compare.")
    said = [f"over {BUDGETS[-1]:g}" if one is None else f"{one:g}" for one in (plain, robust)]
    gain = f", or {robust / plain:.1f} times as much." if plain and robust else "."
    if robust and robust <= (plain or 1):
        gain = ". Some digits gain nothing from the training: the curves show what most do."
    return markup.notice(
        f"Fooling this digit took a budget of {said[0]} for the plain model, and {said[1]} for "
        f"the robust one{gain}",
        "measured",
    )
