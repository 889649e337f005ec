"""Running batches on Dask. Workers are sent the model and the pixels, and need no shared disk."""

import hashlib
import pickle
import site
import sys
import threading
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from advnoise import extras
from advnoise.errors import InputError
from advnoise.models.classifier import Classifier
from advnoise.studies.evaluation.batch import Batch, Outcome, run_batch
from advnoise.studies.evaluation.rounds import REVISION
from advnoise.studies.evaluation.subject import Subject

PATIENCE = 20
"""Seconds to wait for the scheduler, and for its first worker."""
QUEUED = 2
"""Batches under way for each of the workers' threads. It bounds the memory."""

_loading = threading.Lock()
_subjects: dict[str, Subject] = {}


@contextmanager
def connected(cluster: Any) -> Iterator[Any]:
    """A Client for an address, or the caller's own, which is left open."""
    Client = _dask().Client
    with ExitStack() as stack:
        try:
            if not isinstance(cluster, Client):
                if not isinstance(cluster, str) or not cluster.strip():
                    raise ValueError("give a scheduler's address or a Client")
                cluster = stack.enter_context(
                    Client(cluster, timeout=PATIENCE, set_as_default=False)
                )
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {cluster!r}: {error}") from error
        try:
            cluster.wait_for_workers(1, PATIENCE)
        except TimeoutError:
            raise InputError("The cluster has no workers. Start one with `dask worker`.") from None
        yield cluster


def run_on[Tag](
    client: Any, classifier: Classifier, jobs: Iterable[tuple[Tag, Batch]]
) -> Generator[tuple[Tag, Outcome], None, None]:
    """Outcomes as they finish. Dask runs a lost worker's batches again elsewhere."""
    pickled = _pickled(classifier)
    name = hashlib.sha256(pickled).hexdigest()
    with warnings.catch_warnings(action="ignore"):  # that the task is large
        # A task, unlike scattered data, is made again if the workers that hold it are lost.
        model = client.submit(bytes, pickled, pure=False)
    running: dict[Any, Tag] = {}
    completed = _dask().as_completed(loop=client.loop)

    def first_finished() -> tuple[Tag, Outcome]:
        try:
            future = next(completed)
            return running.pop(future), future.result()
        except Exception as error:  # a worker can raise anything
            raise InputError(f"The cluster failed: {type(error).__name__}: {error}") from error

    try:
        for tag, batch in jobs:
            future = client.submit(_work, name, model, batch, REVISION, pure=False)
            running[future] = tag
            completed.add(future)
            while len(running) >= QUEUED * max(1, sum(client.nthreads().values())):
                yield first_finished()
        while running:
            yield first_finished()
    finally:
        for future in (model, *running):
            future.release()


def _dask() -> Any:
    return extras.require("distributed", "cluster", "A cluster")


def _work(name: str, pickled: bytes, batch: Batch, revision: int) -> Outcome:
    if revision != REVISION:
        raise InputError("A worker has another version of advnoise.")
    with _loading:
        if name not in _subjects:
            _subjects.clear()
            _subjects[name] = Subject(pickle.loads(pickled))
        subject = _subjects[name]
    return run_batch(subject, batch)


def _pickled(classifier: Classifier) -> bytes:
    """With the user's own code inside, since the workers cannot import what is not installed."""
    cloudpickle = extras.require("cloudpickle", "cluster", "A cluster")
    installed = [sys.prefix, sys.base_prefix, site.getusersitepackages(), *site.getsitepackages()]
    own = {
        module
        for name, module in list(sys.modules.items())
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        and module.__name__ == name
        and name.partition(".")[0] != "advnoise"
        and name not in cloudpickle.list_registry_pickle_by_value()
        and not any(map(Path(file).is_relative_to, installed))
    }
    with ExitStack() as stack:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(classifier)
        except Exception as error:  # a model can hold anything
            raise InputError(f"The model cannot be pickled for the workers: {error}") from error
