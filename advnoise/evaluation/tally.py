"""Gathering the batches' outcomes, in whatever order they come, without keeping their pictures."""

import heapq
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from advnoise.evaluation.batch import BatchOutcome, PhotoOutcome
from advnoise.evaluation.data import Sample
from advnoise.evaluation.records import PhotoRecord
from advnoise.evaluation.report import EXHIBITS, Exhibit
from advnoise.labels import Labels
from advnoise.labels.classes import NO_ANSWER


@dataclass(frozen=True)
class NumberedBatch:
    number: int
    key: str
    samples: Sequence[Sample]


class Tally:
    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.easiest: list[Exhibit] = []
        self.flat = False
        self.unanswered = 0
        """Photos that were lost to a tie or a NaN."""
        self.true_classes = 0
        """Summed over the photos. A photo of a group has several."""
        self._batches: dict[int, tuple[str, list[PhotoRecord]]] = {}

    def add(self, job: NumberedBatch, outcome: BatchOutcome) -> None:
        records, exhibits = [], self.easiest
        for sample, verdict in zip(job.samples, outcome.verdicts, strict=True):
            records.append(self._record(sample, verdict))
            self.true_classes += len(sample.label.indices)
            self.unanswered += (verdict.fooled_as if verdict.png else verdict.predicted) is None
            if verdict.png:
                exhibits.append(Exhibit(records[-1], sample.levels, verdict.png))
        self._batches[job.number] = job.key, records
        self.flat |= outcome.flat
        self.easiest = heapq.nsmallest(
            EXHIBITS, exhibits, lambda e: (e.record.broken_at, e.record.margin, e.record.photo)
        )

    def keys(self) -> list[str]:
        return [self._batches[number][0] for number in sorted(self._batches)]

    def records(self) -> list[PhotoRecord]:
        """In the data's order. Examples that would share a name, as of a.jpg and a.png, differ."""
        records = [record for n in sorted(self._batches) for record in self._batches[n][1]]
        taken = set()
        for position, record in enumerate(records):
            if example := record.example:
                while example.casefold() in taken:
                    example = f"{example.removesuffix('.png')}-{position}.png"
                taken.add(example.casefold())
                records[position] = replace(record, example=example)
        return records

    def _name(self, index: int | None) -> str:
        return NO_ANSWER if index is None else self.labels[index]

    def _record(self, sample: Sample, verdict: PhotoOutcome) -> PhotoRecord:
        stem = os.fsencode(sample.example.stem)[:200].decode(errors="ignore")  # of 255 bytes
        return PhotoRecord(
            photo=sample.name,
            label=sample.label.name,
            label_index=sample.label.index,
            predicted=self._name(verdict.predicted),
            margin=verdict.margin,
            broken_at=verdict.broken_at,
            fooled_as=self._name(verdict.fooled_as) if verdict.png else None,
            distance=verdict.distance,
            attack=verdict.attack,
            example=str(PurePath(sample.example.parent, f"{stem}.png")) if verdict.png else None,
        )
