"""`evaluate`: cut the data into batches, run those that have no record, and add them up."""

import itertools
import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from typing import Any

import torch
from tqdm import tqdm

from advnoise.errors import InputError
from advnoise.evaluation.batch import Batch, run_batch
from advnoise.evaluation.cluster import connected, run_on
from advnoise.evaluation.data import Data, Sample, Source, Unreadable, open_data
from advnoise.evaluation.identity import Identity
from advnoise.evaluation.journal import Journal, default_path, key_of
from advnoise.evaluation.model_under_test import ModelUnderTest
from advnoise.evaluation.result import Evaluation
from advnoise.evaluation.settings import EvaluationSettings, spelled
from advnoise.evaluation.tally import NumberedBatch, Tally
from advnoise.images.files import as_path
from advnoise.models.loading import Model, load_model

BATCH = {True: 100, False: 16}
"""Photos that compete for the attacks' effort, for a light model and for others."""


def evaluate(
    data: Data,
    model: Model = None,
    eps: float | str | Iterable[float | str] | None = None,
    norm: str = "linf",
    seed: int = 0,
    cluster: Any = None,
    record: str | os.PathLike[str] | None = None,
    attacks: Iterable[Callable[..., torch.Tensor]] = (),
) -> Evaluation:
    """Measure a model's clean accuracy, and its robust accuracy at each `eps`.

    `data` is a folder with a subfolder for each class, or yields `(photo, label)`. The noise goes
    on the model's input after resizing and cropping, and `eps` is on the 0–1 scale. `cluster` is
    a Dask scheduler's address or a Client. An interrupted run goes on from its record, which is
    in the user's cache until the run ends, or else stays at `record`. `attacks` are your own,
    run after ours: `attack(module, inputs, labels, eps)` returns a batch of pictures.
    """
    own = [*attacks] if isinstance(attacks, Iterable) else [attacks]
    if not all(map(callable, own)):
        raise InputError("attacks is a list of functions: attack(module, inputs, labels, eps).")
    evaluation = run(data, model, EvaluationSettings.checked(eps, norm, seed), cluster, record, own)
    if record is None:
        evaluation.journal.remove()
    if warning := evaluation.notes.get("near_chance"):
        warnings.warn(warning, stacklevel=2)
    return evaluation


@torch.inference_mode(False)
def run(
    data: Data,
    model: Model,
    settings: EvaluationSettings,
    cluster: Any,
    record: str | os.PathLike[str] | None,
    own_attacks: Sequence[Callable[..., torch.Tensor]] = (),
) -> Evaluation:
    started = time.perf_counter()
    classifier = load_model(model)
    tested = ModelUnderTest(classifier, own_attacks)
    source = open_data(data, tested)
    identity, tally = Identity.of(tested), Tally(classifier.labels)
    unreadable: list[Unreadable] = []
    resumed: list[int] = []
    with (
        nullcontext() if cluster is None else connected(cluster) as client,
        tqdm(total=source.size, unit="photo", smoothing=0, disable=None, leave=False) as bar,
    ):
        jobs = _jobs(_readable(source, unreadable, bar), BATCH[tested.light], settings, identity)
        if (first := next(jobs, None)) is None:
            cause = f" {unreadable[0].photo}: {unreadable[0].cause}" if unreadable else ""
            raise InputError(f"The data has no photo that can be read.{cause}")
        journal = Journal(as_path(record or default_path(first[0].key)), identity)

        def unrecorded() -> Iterator[tuple[NumberedBatch, Batch]]:
            for job, batch in itertools.chain([first], jobs):
                # Nothing tells whether the user's attacks are as they were in an earlier run.
                if job.key in journal.found and not own_attacks:
                    tally.add(job, journal.get(job.key))
                    resumed.append(len(job.samples))
                    bar.initial = sum(resumed)  # so that they do not shorten the time left
                    bar.update(len(job.samples))
                else:
                    yield job, batch

        here = ((job, run_batch(tested, batch)) for job, batch in unrecorded())
        with closing(run_on(client, tested, unrecorded()) if client else here) as outcomes:
            for job, outcome in outcomes:
                journal.add(job.key, outcome)
                tally.add(job, outcome)
                bar.update(len(job.samples))
    records = tally.records()
    return Evaluation(
        model=classifier.name,
        data=source.name,
        settings=settings,
        records=records,
        unreadable=unreadable,
        chance=tally.true_classes / len(records) / len(classifier.labels),
        caveat=classifier.caveat,
        flat=tally.flat,
        unanswered=tally.unanswered,
        random=classifier.random,
        resumed=sum(resumed),
        seconds=time.perf_counter() - started,
        repeat=_call(data, model, settings, bool(own_attacks)),
        easiest=tally.easiest,
        journal=journal,
        keys=tally.keys(),
    )


def _readable(source: Source, unreadable: list[Unreadable], bar: Any) -> Iterator[Sample]:
    for sample in source.samples:
        if isinstance(sample, Sample):
            yield sample
        else:
            unreadable.append(sample)
            bar.update()


def _jobs(
    samples: Iterator[Sample], size: int, settings: EvaluationSettings, identity: Identity
) -> Iterator[tuple[NumberedBatch, Batch]]:
    for number, some in enumerate(itertools.batched(samples, size)):
        levels = torch.stack([sample.levels for sample in some]).numpy()
        batch = Batch(levels, tuple(sample.label.indices for sample in some), settings)
        yield NumberedBatch(number, key_of(identity, batch), some), batch


def _call(data: Data, model: Model, settings: EvaluationSettings, own_attacks: bool) -> str:
    folder = repr(os.fspath(data)) if isinstance(data, str | os.PathLike) else "data"
    named = repr(model) if isinstance(model, str | None) else "model"
    eps = ", ".join(map(spelled, settings.eps))
    rest = f"norm={settings.norm!r}, seed={settings.seed}" + ", attacks=attacks" * own_attacks
    return f"advnoise.evaluate({folder}, model={named}, eps=[{eps}], {rest})"
