"""`advnoise.sticker`."""

from advnoise.labels import Target
from advnoise.models.catalogue import DEFAULT_MODEL
from advnoise.models.loading import Model, load_model
from advnoise.stickers.photos import Photos
from advnoise.stickers.result import Sticker
from advnoise.stickers.settings import SIZE, StickerSettings, target_of
from advnoise.stickers.training import Training


def sticker(
    target: Target,
    model: Model = DEFAULT_MODEL,
    size: float = SIZE.default,
    iterations: int | None = None,
    photos: Photos = None,
    seed: int = 0,
) -> Sticker:
    """Train a round picture that makes `model` take any photo for `target`, wherever it lands.

    `size` is its width, as a share of what the model sees. `photos` are a photo, a folder, or
    several of either; without them it trains on the examples. A weak sticker is no error: see
    `Sticker.success_rate`. Input that cannot be used raises `InputError`.
    """
    training = begin(target, model, StickerSettings.checked(size, iterations, seed), photos)
    for _ in training.steps():
        pass
    return finish(training)


def begin(
    target: Target, model: Model, settings: StickerSettings, photos: Photos = None
) -> Training:
    classifier = load_model(model)
    return Training(classifier, target_of(classifier.labels, target), settings, photos)


def finish(training: Training) -> Sticker:
    return next(filter(None, training.measured()))
