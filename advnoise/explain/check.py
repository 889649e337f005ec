"""Does the noise hold up? What edits do to a picture, and what other models see in it."""

from collections.abc import Iterator

from PIL import Image

from advnoise.attacks.objectives import Goal
from advnoise.errors import InputError
from advnoise.hardware.cores import making_way
from advnoise.images.edits import CROPS, FILTERS, SHARING
from advnoise.images.photo import Photo, load_photo
from advnoise.labels import Aim, Target
from advnoise.labels.classes import NO_CLASS
from advnoise.models.catalogue import DEFAULT_MODEL, MENU
from advnoise.models.classifier import Classifier
from advnoise.models.loading import Model, load_model
from advnoise.models.matching import aims_by_model, matched
from advnoise.models.wrapping.outputs import top_class
from advnoise.reports.records import AS_SAVED, OTHER_MODELS, Finding
from advnoise.settings import Switch
from advnoise.views import View, ViewLogits, logits_in, view_lists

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
    with making_way():
        for own_aim, groups in _models(classifier, aim, noisy.size, other_models):
            views = [view for group in groups.values() for view in group]
            names = [name for name, group in groups.items() for _ in group]
            before = logits_in(views, clean) if clean else [None] * len(views)
            for group, seen, clean_seen in zip(names, logits_in(views, noisy), before, strict=True):
                goal = None if own_aim is None else _goal(own_aim, clean_seen, len(seen.logits))
                yield _finding(group, seen, goal, clean_seen)


def _models(
    classifier: Classifier, aim: Aim, size: tuple[int, int], other_models: bool
) -> Iterator[tuple[Aim | None, dict[str, list[View]]]]:
    """Each model's aim and views, one model at a time, so that only one more is held."""
    for model, own_aim in aims_by_model(classifier, aim).items():
        yield own_aim, _groups(View(AS_SAVED, model), size)
    attacked = {member.name for member in classifier.members}
    for name in MENU if other_models else ():
        if name not in attacked:
            other = load_model(name)
            try:
                other_aim = matched(aim, classifier, other)
            except InputError:  # it has no such class
                other_aim = None
            yield other_aim, {OTHER_MODELS: [View(AS_SAVED, other)]}


def _groups(file: View, size: tuple[int, int]) -> dict[str, list[View]]:
    return {
        AS_SAVED: [file],
        "Ways of sharing": [
            *view_lists.edited(file, *SHARING),
            view_lists.halved_and_encoded(file),
            *view_lists.sent_by_chat(file, size),
        ],
        "Framings": [*view_lists.edited(file, *CROPS), *view_lists.framed(file)],
        "Filters": [*view_lists.edited(file, *FILTERS)],
        "Other resizers": [*view_lists.in_other_pipelines(file), view_lists.aliased(file, size)],
    }


def _goal(aim: Aim, clean: ViewLogits | None, count: int) -> Goal | None:
    """Without a target, the noise holds only where it changes what the clean photo would get."""
    if aim.target:
        return Goal.of(aim.target.indices, count, True)
    left = {*(aim.true_label.indices if aim.true_label else ())}
    left |= {top_class(clean.logits)} - {NO_CLASS} if clean else set()
    return Goal.of(left, count, False) if left else None


def _finding(group: str, seen: ViewLogits, goal: Goal | None, clean: ViewLogits | None) -> Finding:
    classifier = seen.view.classifier
    top = classifier.top(seen.logits)[0]
    return Finding(
        group=group,
        edit=seen.view.name,
        model=classifier.name,
        label=top.label,
        label_index=top.index,
        label_probability=top.probability,
        probability=goal.probability(seen.logits) if goal else None,
        holds=bool((goal.lead(seen.draws) > 0).all()) if goal else None,
        clean=classifier.top(clean.logits)[0] if clean else None,
    )
