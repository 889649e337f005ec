"""What `evaluate` returns."""

import base64
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from advnoise.errors import InputError
from advnoise.evaluation import report, wording
from advnoise.evaluation.journal import Journal
from advnoise.evaluation.records import Figures
from advnoise.evaluation.settings import check_report_name
from advnoise.images.files import as_path, same_name, whole_file


@dataclass(frozen=True, repr=False)
class Evaluation(Figures):
    repeat: str
    """A command, or a line of Python, that runs it again."""
    easiest: Sequence[report.Exhibit]
    journal: Journal = field(compare=False)
    keys: Sequence[str] = field(compare=False)
    """The journal's batches, in the order of the records."""

    def __repr__(self) -> str:
        rows = wording.table(self)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    @property
    def notes(self) -> dict[str, str]:
        return wording.notes(self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "data": self.data,
            **asdict(self.settings),
            "photos": len(self.records),
            "clean_accuracy": self.clean_accuracy,
            "clean_interval": self.interval(),
            "robust_accuracy": self.robust_accuracy,
            "intervals": {eps: self.interval(eps) for eps in self.settings.eps},
            "bound": wording.UPPER_BOUND,
            "notes": self.notes,
            "unreadable": list(map(asdict, self.unreadable)),
            "resumed": self.resumed,
            "seconds": self.seconds,
            "records": list(map(asdict, self.records)),
        }

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the report, as one HTML file that needs no other."""
        check_report_name(path := as_path(path))
        if same_name(path, self.journal.path):
            raise InputError(f'"{path}" is the record of this run. Choose another name.')
        page = report.page(self, self.easiest, self.repeat)
        with whole_file(path) as file:
            file.write(page.encode(errors="backslashreplace"))
        return path

    def save_examples(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write each picture that broke a photo as a PNG, in a subfolder for its true class."""
        folder = as_path(folder)
        paths = [folder / record.example for record in self.records if record.example]
        inputs = {os.path.realpath(record.photo) for record in self.records}
        if clash := next((path for path in paths if os.path.realpath(path) in inputs), None):
            raise InputError(f'"{clash}" is an input, and is never overwritten. Choose another.')
        outcomes = map(self.journal.get, self.keys)
        pngs = (verdict.png for outcome in outcomes for verdict in outcome.verdicts if verdict.png)
        for path, png in zip(paths, pngs, strict=True):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f'Cannot make "{path.parent}": {error.strerror}.') from error
            with whole_file(path) as file:
                file.write(base64.b64decode(png))
        return paths
