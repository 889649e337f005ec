"""The views that a run must win."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from advnoise.attacks.objectives import Goal
from advnoise.images.formats import FORMATS
from advnoise.models.classifier import DRAWS, Classifier
from advnoise.options import SCREENSHOTS, Options
from advnoise.reports.records import AS_SAVED, DRAWS_TO_WIN
from advnoise.views import View, view_lists


@dataclass(frozen=True)
class Requirement:
    view: View
    goal: Goal
    calibrates: bool = False
    """Whether the search has to see it now and then, to stay on course."""


def requirements(
    goals: Mapping[Classifier, Goal], options: Options, size: tuple[int, int]
) -> list[Requirement]:
    """First the saved file in each model's own pipeline, which alone must reach the threshold."""
    files = [View(AS_SAVED, model, FORMATS[options.format].edits) for model in goals]
    own = [Requirement(file, goals[file.classifier], calibrates=True) for file in files]
    again = [r for r in own if r.view.classifier.random for _ in range(DRAWS_TO_WIN // DRAWS - 1)]
    on_top = {file: replace(goals[file.classifier], threshold=0) for file in files}
    # The likeliest to be lost come first, since verification ends there.
    others = [Requirement(v, on_top[f]) for f in files for v in _to_survive(f, options, size)]
    others += [
        # The first other pipeline rounds least like Pillow, and is mostly the worst.
        Requirement(view, on_top[file], calibrates=number == 0)
        for file in files
        for number, view in enumerate(view_lists.in_other_pipelines(file))
    ]
    return own + again + others


def _to_survive(file: View, options: Options, size: tuple[int, int]) -> Iterator[View]:
    if options.survive == SCREENSHOTS:
        yield from view_lists.framed(file)
    elif options.survive:
        yield view_lists.halved_and_encoded(file)
    if options.survive:
        yield from view_lists.sent_by_chat(file, size)
        yield from view_lists.edited(file, "JPEG 75", "Half size", "JPEG 90")
