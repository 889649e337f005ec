"""Does the noise hold up? What edits do to a picture, and what other models see in it."""

from collections.abc import Iterator
from dataclasses import replace

from PIL import Image

from advnoise.errors import InputError
from advnoise.images.edits import EDITS
from advnoise.images.photo import Photo, load_photo
from advnoise.methods.goal import Goal
from advnoise.models.catalogue import DEFAULT_MODEL, MENU
from advnoise.models.classifier import Classifier
from advnoise.models.labels import Target
from advnoise.models.loading import Model, load_model
from advnoise.reports.records import Finding

UNEDITED = "As saved"


def check(
    picture: Photo,
    target: Target = None,
    original: Photo | None = None,
    model: Model = DEFAULT_MODEL,
    other_models: bool = False,
) -> list[Finding]:
    """The picture as saved, after each edit, and with `other_models` as the menu's models see it.

    It needs the target or, for a result without one, the original photo.
    """
    return list(findings(picture, target, original, model, other_models))


def findings(
    picture: Photo, target: Target, original: Photo | None, model: Model, other_models: bool
) -> Iterator[Finding]:
    noisy = load_photo(picture)
    clean = None if original is None else load_photo(original)
    classifier = load_model(model)
    index = classifier.labels.resolve(target)
    if index is not None:
        goal = Goal(index, True, 0)
    elif clean is not None:
        goal = Goal(int(classifier.see(clean).argmax()), False, 0)
    else:
        raise InputError("Give the target, or the original photo, to say what should hold.")

    yield _finding(UNEDITED, classifier, goal, noisy, clean)
    for name, edit in EDITS.items():
        yield _finding(name, classifier, goal, edit(noisy), clean and edit(clean))
    for name in MENU if other_models else ():
        if name != classifier.name:
            other = load_model(name)
            if other.labels.names == classifier.labels.names:
                yield _finding(UNEDITED, other, goal, noisy, clean)
            else:
                seen = _finding(UNEDITED, other, Goal(0, True, 0), noisy, clean)
                yield replace(seen, probability=None, holds=None)


def _finding(
    edit: str, classifier: Classifier, goal: Goal, noisy: Image.Image, clean: Image.Image | None
) -> Finding:
    logits = classifier.see(noisy)
    top = classifier.top(logits)[0]
    holds = bool(goal.lead(logits) > 0)
    was = None if clean is None else classifier.top(classifier.see(clean))[0]
    return Finding(
        edit, classifier.name, top.label, top.index, goal.probability(logits), holds, was
    )
