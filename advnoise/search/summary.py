"""From a verdict to the result that reports it."""

from collections.abc import Sequence
from dataclasses import replace

from advnoise.noise.grid import REFERENCE_SIDE
from advnoise.noise.perturbation import distance
from advnoise.reports import sentences
from advnoise.reports.records import Ending, ModelVerdict, Outcome, Record
from advnoise.search.result import Result
from advnoise.search.task import PhotoTask
from advnoise.search.trail import Trail
from advnoise.search.verification import Verdict


def summarised(
    task: PhotoTask,
    verdict: Verdict,
    outcome: Outcome,
    history: Sequence[Record],
    trail: Trail,
    seconds: float,
    first_success: float | None,
) -> Result:
    """The run so far, with the verdict's own figures as its last point."""
    photo, classifier, lost = task.photo, task.classifier, verdict.lost
    l2_raw, largest_change = distance(photo, verdict.picture, verdict.changed)
    l2 = l2_raw * REFERENCE_SIDE / min(photo.size)
    models, on_top = [], True
    for (model, goal), seen in zip(task.goals.items(), verdict.views, strict=False):
        top = model.top(seen.logits)[0]
        on_top &= seen.view != lost or bool(goal.lead(seen.logits) > 0)
        models.append(ModelVerdict(model.name, top.label, top.index, goal.probability(seen.logits)))
    point = Record(len(history), models[0].probability, l2, seconds)
    ending = Ending(
        outcome,
        lost=lost.name if lost else None,
        lost_on=lost.classifier.name if lost else None,
        on_top=on_top,
        met_before=task.met_before,
        random=any(model.random for model in task.goals),
        differentiable=all(
            model.differentiable for model in ([lost.classifier] if lost else task.goals)
        ),
        caveats=tuple(dict.fromkeys(model.caveat for model in task.goals if model.caveat)),
    )
    result = Result(
        message="",
        ending=ending,
        probability=point.probability,
        start_probability=task.goal.probability(task.clean[0].logits),
        l2=l2,
        l2_raw=l2_raw,
        largest_change=largest_change,
        size=photo.size,
        model=classifier.name,
        models=tuple(models),
        verified_views=tuple(
            dict.fromkeys(seen.view.name for seen in verdict.views if seen.view != lost)
        ),
        queries=task.queries,
        seconds=seconds,
        seconds_to_success=first_success,
        aim=task.aim,
        options=task.options,
        before=classifier.top(task.clean[0].logits),
        after=classifier.top(verdict.views[0].logits),
        history=(*history[:-1], point),
        path=trail.path(verdict.noise),
        seen_box=classifier.preprocess.box(photo.size),
        perturbation=verdict.noise,
        _photo=photo,
        _unencoded=verdict.unencoded,
        _picture=verdict.picture,
    )
    return replace(result, message=sentences.message(result))
