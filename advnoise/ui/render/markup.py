"""Pieces of the page as HTML. Every text that goes in is escaped here."""

import base64
import re
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote, unquote

from PIL import Image

from advnoise.images import edits
from advnoise.labels import Aim, Prediction
from advnoise.options import RULES, Options
from advnoise.reports import sentences, tables
from advnoise.reports.records import Record, Report
from advnoise.ui.render import charts

_FILES = "gradio_api/file="


def notice(text: str, tone: str = "plain", button: str = "") -> str:
    """`tone` is plain, busy, good, bad or measured. `button` is an `action`."""
    return f'<p class="notice {tone}" role="status">{escape(text)}{button}</p>'


def action(label: str, script: str, pressed: bool | None = None) -> str:
    state = "" if pressed is None else f' aria-pressed="{str(pressed).lower()}"'
    return f'<button class="action" onclick="{escape(script)}"{state}>{escape(label)}</button>'


def work(html: str) -> str:
    """Mark output, so that state.js can tell after a reload whether any was lost."""
    return f'<div class="work">{html}</div>'


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def unusual(options: Options) -> list[str]:
    """In words, the options that are not at their defaults, besides method, norm and threshold."""
    usual = Options.checked(True, survive=options.survive).to_dict() | {"survive": False}
    words = []
    for name in RULES:
        if (
            name not in ("method", "norm", "threshold")
            and (value := getattr(options, name)) != usual[name]
        ):
            said = name.replace("_", " ")
            words.append({True: said, False: f"no {said}"}.get(value, f"{said} {value}"))
    return words


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{escape(c)}</td>' for c in row)}</tr>" for row in rows)
    return f'<div class="rows" tabindex="0"><table><tr>{head}</tr>{body}</table></div>'


def side_by_side(*parts: str, style: str = "pair") -> str:
    return f'<div class="{style}">{"".join(parts)}</div>'


def _address(path: Path) -> str:
    return _FILES + quote(path.as_posix())


def files_in(html: str) -> list[Path]:
    """The server's files that this HTML shows or links to."""
    return [Path(unquote(path)) for path in re.findall(f'="{_FILES}([^"]+)', html)]


def inline(picture: Image.Image, format: str = "png") -> str:
    """A data URL, so that a small picture shows without a request."""
    return f"data:image/{format};base64,{base64.b64encode(edits.encode(picture, format)).decode()}"


def image(path: Path, description: str) -> str:
    return f'<img src="{_address(path)}" alt="{escape(description)}">'


def link(path: Path, text: str) -> str:
    return f'<a href="{_address(path)}" download="{escape(path.name)}">{escape(text)}</a>'


def captioned(caption: str, content: str) -> str:
    return (
        f'<figure class="picture"><figcaption title="{escape(caption)}">{escape(caption)}'
        f'</figcaption><div class="stage">{content}</div></figure>'
    )


def photo_alone(preview: Path | None, name: str) -> str:
    original = image(preview, "The original photo") if preview else ""
    hint = '<p class="hint">Drop or paste your own photo here</p>'
    parts = (
        captioned(f"Original: {name}", original),
        captioned("Result", hint),
        captioned("Noise", ""),
    )
    return side_by_side(*parts, style="trio")


def seen_square(size: tuple[int, int], box: Sequence[float]) -> str:
    """Marks the part of a framed photo that the model looks at."""
    (width, height), (left, top, right, bottom) = size, box
    inset = top / height, 1 - right / width, 1 - bottom / height, left / width
    return f'<b style="inset:{" ".join(f"{100 * share:.2f}%" for share in inset)}"></b>'


def result_pictures(
    report: Report, views: tuple[Path, Path, Path], factor: int, at: Record | None
) -> str:
    """The photo with the model's crop marked, a before/after slider, and the noise."""
    before, after, noise = views
    width, height = report.size
    square = seen_square(report.size, report.seen_box)
    wipe = (
        f'{image(after, "A preview of the result")}<u></u><input type="range" value="50" '
        'aria-label="Wipe between before and after" '
        "oninput=\"this.parentNode.style.setProperty('--wipe', this.value + '%')\">"
    )
    frame = f'<div class="frame" style="--aspect:{width / height:.4f}">'
    frame += image(before, "The original photo")
    if at:
        middle = f"Iteration {at.iteration}: {sentences.percent(at.probability)}, L2 {at.l2:.2f}"
    else:
        middle = f"Before | {'after' if report.success else 'closest attempt'}: {report.label}"
    return side_by_side(
        captioned(f"Original: {report.before[0].label}", f"{frame}{square}</div>"),
        captioned(middle, f"{frame}{wipe}</div>"),
        captioned(f"Noise ×{factor}", image(noise, "The noise, magnified")),
        style="trio",
    )


def details(report: Report) -> str:
    """The top five before and after, and how large the noise is."""
    psnr = f"PSNR {report.psnr:.1f} dB, largest" if report.l2 else "Largest"
    size = (
        f'<figure class="chart"><figcaption>{escape(sentences.noise(report.l2, report.options))}'
        "</figcaption>"
        f"<p>{psnr} change {report.largest_change} of 255 levels. The model sees only "
        "the dashed square. These pictures are previews: use the download.</p></figure>"
    )
    before, after = (
        top_classes("Before", report.before, "past"),
        top_classes("After", report.after, "now"),
    )
    return side_by_side(before, after, size, style="trio loose")


def top_classes(title: str, predictions: Sequence[Prediction], style: str) -> str:
    rows = [
        (p.description, p.probability, sentences.percent(p.probability), style) for p in predictions
    ]
    return charts.bars(title, rows, most=1)


def progress_plots(
    runs: Sequence[tuple[Sequence[Record], str, str]], aim: Aim, threshold: float
) -> tuple[str, str]:
    """Probability and L2 by iteration. Each run is its history, a label and a style."""
    records = [record for history, _, _ in runs for record in history]
    across = charts.ticks_to(max([10, *(record.iteration for record in records)]), whole=True)
    rule = charts.Curve([(0, threshold), (across[-1][0], threshold)], "threshold", "rule")
    chance, distance = (
        [charts.Curve([(r.iteration, getattr(r, name)) for r in run], *rest) for run, *rest in runs]
        for name in ("probability", "l2")
    )
    title = tables.probability_heading(aim)
    up = charts.ticks_to(max((record.l2 for record in records), default=1))
    return (
        charts.lines(title, "Iteration", [rule, *chance], across, charts.PROBABILITY_TICKS),
        charts.lines("L2 distance", "Iteration", distance, across, up),
    )
