"""The sticker tab's events and their HTML. The events are plain data, so they can be pickled."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from advnoise.labels import Prediction
from advnoise.models.catalogue import TITLES
from advnoise.reports.sentences import percent
from advnoise.stickers import printing
from advnoise.stickers.score import Score
from advnoise.stickers.settings import ITERATIONS, WIDTH_CM
from advnoise.ui.render import charts, markup

PNG, PDF = "advnoise-sticker.png", "advnoise-sticker.pdf"


@dataclass(frozen=True)
class StickerProgress:
    iteration: int
    picture: Image.Image
    curve: tuple[tuple[int, float], ...]
    """The share of held-out scenes won, by iteration."""
    measuring: bool = False


@dataclass(frozen=True)
class FinishedSticker:
    score: Score
    curve: tuple[tuple[int, float], ...]
    folder: Path


@dataclass(frozen=True)
class StickerAnswer:
    model: str
    top: Sequence[Prediction]
    won: bool


@dataclass(frozen=True)
class PlacedSticker:
    preview: Path
    sticker: Path
    size: tuple[int, int]
    seen_box: tuple[float, float, float, float]
    unseen: bool
    """Whether the sticker's centre is outside that box."""
    answers: Sequence[StickerAnswer]


def progress(event: StickerProgress) -> str:
    picture = f'<img src="{markup.inline(event.picture, "webp")}" alt="The sticker so far">'
    caption = "Measuring it…" if event.measuring else f"Iteration {event.iteration}"
    return markup.side_by_side(
        markup.captioned(caption, picture), _plot(event.curve), style="sticker-row"
    )


def finished(event: FinishedSticker) -> str:
    score, folder = event.score, event.folder
    stopped = f"Stopped after {score.iterations} iterations. " * (
        score.iterations < ITERATIONS.default
    )
    picture = markup.captioned(
        f"Sticker: {score.target}", markup.image(folder / PNG, "The finished sticker")
    )
    plot = _plot([*event.curve, (score.iterations, score.success_rate)], score.control_rate)
    links = markup.link(folder / PNG, "Save as PNG") + markup.link(folder / PDF, "Save as PDF")
    saving = f"<div><p>{links}</p><p>{printing.advice(WIDTH_CM.default, score.size)}</p></div>"
    said = markup.notice(stopped + score.message, "good" if score.works else "bad")
    return said + markup.side_by_side(picture, plot, saving, style="sticker-row made")


def _plot(points: Sequence[tuple[int, float]], control: float | None = None) -> str:
    across = charts.ticks_to(ITERATIONS.default, whole=True)
    curves = [charts.Curve(points, style="now dots")]
    if control is not None:
        curves.append(charts.Curve([(0, control), (across[-1][0], control)], "noise", "rule"))
    title = "Scenes won, on photos not trained on"
    return charts.lines(title, "Iteration", curves, across, charts.PROBABILITY_TICKS)


def pad(placement: PlacedSticker) -> str:
    """The photo with the sticker. The browser positions it, so it moves without a round trip."""
    (width, height), (left, top, right, bottom) = placement.size, placement.seen_box
    seen = min(right - left, bottom - top) / width
    square = markup.seen_square(placement.size, placement.seen_box)
    frame = (
        f'<div class="frame" style="--aspect:{width / height:.4f};--seen:{seen:.4f}" tabindex="0" '
        'role="application" aria-label="Your photo. Click, or use the arrow keys, to place the '
        f'sticker">{markup.image(placement.preview, "")}{square}'
        f"<span>{markup.image(placement.sticker, '')}</span></div>"
    )
    return markup.captioned("Click on your photo to place it", frame)


def answers(placement: PlacedSticker) -> str:
    said, plots = [], []
    for answer in placement.answers:
        name, first = TITLES.get(answer.model, answer.model), answer.top[0]
        said.append(f'{name} sees "{first.description}" at {percent(first.probability)}.')
        plots.append(markup.top_classes(name, answer.top, "now" if answer.won else "past"))
    if placement.unseen:
        said.append("It looks only inside the dashed square.")
    won = all(answer.won for answer in placement.answers)
    return markup.notice(" ".join(said), "good" if won else "bad") + "".join(plots)
