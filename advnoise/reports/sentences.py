"""The plain sentences that say how a run ended."""

import math

from advnoise.methods import METHODS
from advnoise.options import Options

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


def reached(options: Options, was: str, now: str, chance: float, l2: float, untouched: bool) -> str:
    if untouched:
        cost = f" ({noise(l2, options)})" if l2 else ""
        seen = f'"{now}" at {percent(chance)}'
        return f"The photo already meets the goal: {seen}. No noise was added{cost}."
    survives = " It survives JPEG 90, JPEG 75 and half size." if options.survive else ""
    return f'Reached: "{was}" is now "{now}" at {percent(chance)} ({noise(l2, options)}).{survives}'


def missed(
    options: Options, subject: str, probability: float, now: str, undone_by: str | None, flat: bool
) -> str:
    """`subject` is what `probability` is the probability of."""
    if undone_by:
        progress = f'the picture meets the goal, but "{undone_by}" undoes it'
    else:
        needed = (
            f" of the {options.threshold * 100:g}% needed"
            if probability < options.threshold
            else ""
        )
        progress = f'{subject} got to {percent(probability)}{needed}, and the model sees "{now}"'
    advice = METHODS[options.method].advice
    if flat:
        advice = "The model's gradient is zero here, so no setting helps: try another model."
    return f"Not reached: {progress}. {advice}"


def probability_title(target: str | None) -> str:
    return "Probability of any other class" if target is None else f"Probability of {target}"
