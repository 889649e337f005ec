"""Warns when converting a photo to upright sRGB changes the model's answer."""

from contextlib import suppress

from PIL import Image

from advnoise.errors import InputError
from advnoise.images.photo import Loaded, Photo, read_photo
from advnoise.models.black_box import BlackBox
from advnoise.models.classifier import Classifier
from advnoise.models.loading import Model, load_model


def photo_and_model(photo: Photo, model: Model) -> tuple[Image.Image, Classifier]:
    """Load the photo and the model for a run."""
    loaded = read_photo(photo)
    return loaded.picture, noting_conversion(load_model(model), loaded)


def noting_conversion(classifier: Classifier, photo: Loaded) -> Classifier:
    """The same classifier, with a caveat if a plain script would give the file another label.

    A black box is not asked, since its queries are counted.
    """
    if photo.unconverted is None or classifier.random or isinstance(classifier, BlackBox):
        return classifier

    def label(picture: Image.Image) -> str:
        return classifier.top(classifier.see(picture))[0].description

    with suppress(InputError):  # a model of one size may not take the photo on its side
        plain = label(photo.unconverted.convert("RGB"))
        if plain != (converted := label(photo.picture)):
            remark = (
                f'The photo was converted to upright 8-bit sRGB, and is then "{converted}". '
                f'A script that only opens the original file gets "{plain}".'
            )
            return classifier.changed(caveat=f"{classifier.caveat} {remark}".strip())
    return classifier
