"""The views that runs must win and that `check` applies, each derived from the saved file's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from advnoise.images.edits import CHAT_SIDE, EDITS, screenshot, within
from advnoise.images.framings import FRAMINGS
from advnoise.models.preprocessing import pipelines
from advnoise.views import View


def in_other_pipelines(file: View) -> Iterator[View]:
    for name, stages in file.classifier.preprocess.other_pipelines.items():
        yield replace(file, name=name, pipeline=stages)


def edited(file: View, *names: str) -> Iterator[View]:
    return (file.then(name, EDITS[name]) for name in names)


def halved_and_encoded(file: View) -> View:
    return file.then("Half size, then JPEG 75", EDITS["Half size"], EDITS["JPEG 75"])


def sent_by_chat(file: View, size: tuple[int, int]) -> Iterator[View]:
    """Chat apps shrink a picture only if it is large."""
    if max(size) > CHAT_SIDE:
        shrink = partial(within, side=CHAT_SIDE)
        yield file.then(f"{CHAT_SIDE} pixels, then JPEG 75", shrink, EDITS["JPEG 75"])


def framed(file: View) -> Iterator[View]:
    """With another crop than the model's own, and then as screenshots."""
    preprocess = file.classifier.preprocess
    for name, framing in FRAMINGS.items():
        stages = partial(framing, preprocess.input_size[:0:-1]), preprocess.from_fitted
        yield replace(file, name=name, pipeline=stages, framed=True)
    taken = partial(screenshot, side=520, border=0.05)
    yield file.then("Screenshot with a border", taken)
    yield file.then("Screenshot, then JPEG 75", taken, EDITS["JPEG 75"])


def aliased(file: View, size: tuple[int, int]) -> View:
    """Brought to the model's scale without antialiasing, which leaves its own resize no work."""
    rows, columns = file.classifier.preprocess.axes(size)
    resize = partial(pipelines.like_opencv, size=(rows.resized, columns.resized))
    return file.then("Resized without antialiasing, as OpenCV does", resize)
