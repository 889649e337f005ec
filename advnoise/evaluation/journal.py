"""The record file, from which an interrupted run goes on. docs/evaluate.md defines its format."""

import hashlib
import json
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO

from advnoise.errors import InputError
from advnoise.evaluation.batch import Batch, BatchOutcome, PhotoOutcome
from advnoise.evaluation.identity import Identity
from advnoise.evaluation.schedule import REVISION

FORMAT, VERSION = "advnoise-evaluation", 1


def key_of(identity: Identity, batch: Batch) -> str:
    return hashlib.sha256(f"{REVISION} {identity.digest} {batch.digest}".encode()).hexdigest()


def default_path(first_key: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "advnoise" / "evaluations" / f"{first_key[:32]}.jsonl"


class Journal:
    """A line is appended for each batch. Only the lines' places are kept in memory."""

    def __init__(self, path: Path, identity: Identity) -> None:
        self.path, self._identity = path, identity
        self._places: dict[str, int] = {}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(0o600)  # it will hold near copies of the photos
            self._reader: IO[bytes] = path.open("rb")
        except OSError as error:
            raise InputError(
                f'Cannot keep the record in "{path}": {error.strerror}. Name another with --record.'
            ) from error
        weakref.finalize(self, _close, self._reader)
        self._index()
        self.found = frozenset(self._places)
        """The keys of the batches that earlier runs finished."""

    def get(self, key: str) -> BatchOutcome:
        self._reader.seek(self._places[key])
        return _outcome(json.loads(self._reader.readline()))

    def add(self, key: str, outcome: BatchOutcome) -> None:
        line = {"key": key, "answers": self._identity.answers, **asdict(outcome)}
        self._places[key] = self._append(json.dumps(line))

    def remove(self) -> None:
        """Examples are then read from a nameless copy, since Windows deletes no open file."""
        with suppress(OSError):  # without room for the copy, the record stays
            copy = tempfile.TemporaryFile(dir=self.path.parent)  # noqa: SIM115
            weakref.finalize(self, _close, copy)
            self._reader.seek(0)
            shutil.copyfileobj(self._reader, copy)
            copy.flush()
            self._reader.close()
            self._reader = copy
            self.path.unlink()

    def _append(self, text: str) -> int:
        line = f"{text}\n".encode()
        try:
            with self.path.open("ab") as file:
                file.write(line)
                file.flush()
                return file.tell() - len(line)
        except OSError as error:
            raise InputError(f'Cannot write "{self.path}": {error.strerror}.') from error

    def _index(self) -> None:
        if not (line := self._reader.readline(1000)):
            self._append(json.dumps({"format": FORMAT, "version": VERSION}))
            return
        self._check_header(line)
        place = len(line)
        for line in self._reader:
            with suppress(ValueError, KeyError, TypeError):  # cut off by a kill: it is run again
                fields = json.loads(line)
                if self._identity.answers_like(fields["answers"]) and _outcome(fields):
                    self._places[fields["key"]] = place
            place += len(line)
        if not line.endswith(b"\n"):
            self._append("")

    def _check_header(self, line: bytes) -> None:
        try:
            header = json.loads(line)
            version = header["version"] if header["format"] == FORMAT else None
        except (ValueError, KeyError, TypeError):
            version = None
        if version is None:
            raise InputError(f'"{self.path}" exists and is not a record. Name another file.')
        if version != VERSION:
            raise InputError(
                f'"{self.path}" is a record of version {version}, and this advnoise reads version '
                f"{VERSION}. Upgrade advnoise, or name another file."
            )


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # what a full disk did not take is still in its buffer
        file.close()


def _outcome(fields: dict) -> BatchOutcome:
    verdicts = [PhotoOutcome(**verdict) for verdict in fields["verdicts"]]
    return BatchOutcome(fields["flat"], verdicts)
