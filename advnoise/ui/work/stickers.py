"""Training a sticker with live progress, and classifying it on the visitor's photo."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from PIL import Image

from advnoise.errors import InputError
from advnoise.images.preview import reduced
from advnoise.models.loading import load_model
from advnoise.models.matching import aims_by_model
from advnoise.stickers.result import pasted
from advnoise.stickers.scenes import seen_box
from advnoise.stickers.settings import StickerSettings
from advnoise.stickers.training import Training
from advnoise.ui.render import pictures
from advnoise.ui.render.stickers import (
    PDF,
    PNG,
    FinishedSticker,
    PlacedSticker,
    StickerAnswer,
    StickerProgress,
)
from advnoise.ui.server.request import WHY_GONE, Request, open_photo
from advnoise.ui.server.tasks import STOP_FILE

CURVE_AT = (1, 10, 20, 35, 50, 75, 100, 140, 190, 240)
"""The iterations at which success is measured. They are densest where it rises fastest."""
SCENES_A_POINT = 10
FRAME_EVERY, FRAME_SIDE = 3, 200


def train(request: Request, folder: Path) -> Iterator[StickerProgress | FinishedSticker | None]:
    assert request.aim.target
    training = Training(load_model(request.models), request.aim.target, StickerSettings.checked())
    shown = StickerProgress(0, training.image(FRAME_SIDE), ())
    yield shown
    for iteration in training.steps():
        if (folder / STOP_FILE).exists():
            break
        if iteration in CURVE_AT:
            share = sum(training.wins(training.image(), SCENES_A_POINT)) / SCENES_A_POINT
            shown = replace(shown, curve=(*shown.curve, (iteration, share)))
        if iteration % FRAME_EVERY == 0:
            yield replace(shown, iteration=iteration, picture=training.image(FRAME_SIDE))
    yield replace(shown, picture=training.image(FRAME_SIDE), measuring=True)
    for sticker in training.measured():
        if sticker:
            for name in PNG, PDF:
                sticker.save(folder / name)
        yield FinishedSticker(sticker.score(), shown.curve, folder) if sticker else None


def save_placed(request: Request, folder: Path, *place: float) -> Iterator[Path]:
    _, picture = _photo_and_placed(request, folder, *place)
    yield pictures.write(picture, folder / f"{request.photo.stem}.sticker.png")


def _photo_and_placed(
    request: Request, folder: Path, *place: float
) -> tuple[Image.Image, Image.Image]:
    if not (folder / PNG).exists():
        raise InputError(f"This sticker is gone. {WHY_GONE} Make it again.")
    photo, models = open_photo(request.photo), load_model(request.models).members
    with Image.open(folder / PNG) as sticker:
        return photo, pasted(sticker, photo, [model.preprocess for model in models], *place)


def place(
    request: Request, folder: Path, x: float, y: float, size: float
) -> Iterator[PlacedSticker]:
    photo, picture = _photo_and_placed(request, folder, x, y, size)
    aims = aims_by_model(load_model(request.models), request.aim)
    preview = folder / f"{hashlib.sha256(bytes(request.photo)).hexdigest()[:16]}.png"
    if not preview.exists():
        pictures.write(reduced(photo), preview)
    answers = []
    for model, aim in aims.items():
        assert aim.target
        top = model.top(model.see(picture), 5 if len(aims) == 1 else 2)
        answers.append(StickerAnswer(model.name, top, top[0].index in aim.target.indices))
    left, upper, right, lower = box = seen_box([model.preprocess for model in aims], photo.size)
    seen = left <= x * photo.width <= right and upper <= y * photo.height <= lower
    yield PlacedSticker(preview, folder / PNG, photo.size, box, not seen, answers)
