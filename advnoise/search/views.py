"""The views that a run must win."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from advnoise.images.edits import EDITS, MUST_SURVIVE
from advnoise.images.formats import FORMATS
from advnoise.methods.goal import Goal
from advnoise.models.classifier import DRAWS, Classifier
from advnoise.models.pipelines import other_pipelines
from advnoise.models.views import View
from advnoise.options import Options
from advnoise.reports.records import AS_SAVED, DRAWS_TO_WIN


@dataclass(frozen=True)
class Requirement:
    view: View
    goal: Goal


def requirements(classifier: Classifier, goal: Goal, options: Options) -> Sequence[Requirement]:
    """First the saved file in the model's own pipeline, which alone must reach the threshold."""
    saved = View(AS_SAVED, classifier, FORMATS[options.format].edits)
    others = [
        replace(saved, name=name, pipeline=stages)
        for name, stages in other_pipelines(classifier.preprocess).items()
    ]
    if options.survive:
        others += [View(name, classifier, (*saved.edits, EDITS[name])) for name in MUST_SURVIVE]
    repeats = DRAWS_TO_WIN // DRAWS if classifier.random else 1
    on_top = replace(goal, threshold=0)
    return [Requirement(saved, goal)] * repeats + [Requirement(view, on_top) for view in others]
