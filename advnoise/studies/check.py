"""Does the noise hold up? What edits do to a picture, and what other models see in it."""

from collections.abc import Iterator

from PIL import Image

from advnoise.errors import InputError
from advnoise.images.edits import EDITS
from advnoise.images.photo import Photo, load_photo
from advnoise.methods.goal import Goal
from advnoise.methods.settings import Switch
from advnoise.models.catalogue import DEFAULT_MODEL, MENU
from advnoise.models.classifier import Classifier
from advnoise.models.labels import Aim, Target
from advnoise.models.loading import Model, load_model
from advnoise.models.views import Sight, View, sights
from advnoise.reports.records import AS_SAVED, Finding

_OTHER_MODELS = Switch("other_models", "Also ask the other models in the menu.")


def check(
    picture: Photo,
    target: Target = None,
    original: Photo | None = None,
    model: Model = DEFAULT_MODEL,
    other_models: bool = False,
    *,
    true_label: Target = None,
) -> list[Finding]:
    """The picture as saved, after each edit, and with `other_models` as the menu's models see it.

    It needs the target or, for a result without one, the original photo or its true label.
    """
    noisy, classifier = load_photo(picture), load_model(model)
    clean = None if original is None else load_photo(original)
    aim = classifier.labels.aim(target, true_label)
    return list(findings(noisy, classifier, aim, clean, _OTHER_MODELS.checked(other_models)))


def findings(
    noisy: Image.Image,
    classifier: Classifier,
    aim: Aim,
    clean: Image.Image | None,
    other_models: bool,
) -> Iterator[Finding]:
    if aim == Aim() and clean is None:
        raise InputError("Give the target, or the original photo, to say what should hold.")
    for views in _views(classifier, other_models):
        before = sights(views, clean) if clean else [None] * len(views)
        for sight, clean_sight in zip(sights(views, noisy), before, strict=True):
            same_classes = sight.view.classifier.labels.names == classifier.labels.names
            goal = _goal(aim, clean_sight) if same_classes or aim == Aim() else None
            yield _finding(sight, goal, clean_sight)


def _views(classifier: Classifier, other_models: bool) -> Iterator[list[View]]:
    """Model by model, so that only one more is held at a time."""
    edited = [View(name, classifier, (edit,)) for name, edit in EDITS.items()]
    yield [View(AS_SAVED, classifier), *edited]
    for name in MENU if other_models else ():
        if name != classifier.name:
            yield [View(AS_SAVED, load_model(name))]


def _goal(aim: Aim, clean: Sight | None) -> Goal:
    """Without a target, the noise holds only where it changes what the clean photo would get."""
    if aim.target:
        return Goal(aim.target.indices, True)
    left = {*(aim.true_label.indices if aim.true_label else ())}
    return Goal(tuple(left | {int(clean.logits.argmax())} if clean else left), False)


def _finding(sight: Sight, goal: Goal | None, clean: Sight | None) -> Finding:
    classifier = sight.view.classifier
    top = classifier.top(sight.logits)[0]
    return Finding(
        edit=sight.view.name,
        model=classifier.name,
        label=top.label,
        label_index=top.index,
        label_probability=top.probability,
        probability=goal.probability(sight.logits) if goal else None,
        holds=all(goal.lead(logits) > 0 for logits in sight.draws) if goal else None,
        clean=classifier.top(clean.logits)[0] if clean else None,
    )
