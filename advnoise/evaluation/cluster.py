"""Running batches on Dask. Workers are sent the model and the pixels, and need no shared disk."""

import hashlib
import io
import pickle
import site
import sys
import threading
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from advnoise import extras
from advnoise.errors import InputError
from advnoise.evaluation.batch import Batch, BatchOutcome, run_batch
from advnoise.evaluation.model_under_test import ModelUnderTest
from advnoise.evaluation.schedule import REVISION

PATIENCE = 20
"""Seconds to wait for the scheduler, and for a worker whenever there is none."""
POLL = 0.1
"""Seconds between looks at the batches under way, and at whether a worker is left."""
QUEUED = 2
"""Batches under way for each of the workers' threads. It bounds the memory."""

_loading = threading.Lock()
_loaded: dict[str, ModelUnderTest] = {}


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
        _await_worker(cluster)
        yield cluster


def _await_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, PATIENCE)
    except TimeoutError:
        raise InputError(
            f"The cluster has had no workers for {PATIENCE} s. Start one with `dask worker` and "
            "run this again: finished batches are kept."
        ) from None


def run_on[Tag](
    client: Any, tested: ModelUnderTest, jobs: Iterable[tuple[Tag, Batch]]
) -> Generator[tuple[Tag, BatchOutcome], None, None]:
    """Outcomes as they finish. Dask runs a lost worker's batches again elsewhere."""
    pickled = _pickled((tested.classifier, tested.own_attacks))
    name = hashlib.sha256(pickled).hexdigest()
    with warnings.catch_warnings(action="ignore"):  # that the task is large
        # A task, unlike scattered data, is made again if the workers that hold it are lost.
        model = client.submit(bytes, pickled, pure=False)
    running: dict[Any, Tag] = {}

    def first_finished() -> tuple[Tag, BatchOutcome]:
        while True:
            for future in running:
                if future.done() and (outcome := _fetched(future)):
                    return running.pop(future), outcome
            _await_worker(client)
            time.sleep(POLL)

    try:
        for tag, batch in jobs:
            future = client.submit(_work, name, model, batch, REVISION, pure=False)
            running[future] = tag
            while len(running) >= QUEUED * max(1, sum(client.nthreads().values())):
                yield first_finished()
        while running:
            yield first_finished()
    finally:
        for future in (model, *running):
            future.release()


def _fetched(future: Any) -> BatchOutcome | None:
    """None if the outcome was lost with its worker, and has not been made again yet."""
    try:
        return future.result(PATIENCE)
    except InputError:
        raise
    except Exception as error:  # a worker can raise anything
        if isinstance(error, TimeoutError) and future.status != "error":
            return None
        raise InputError(f"The cluster failed: {type(error).__name__}: {error}") from error


def _dask() -> Any:
    return extras.require("distributed", "cluster", "A cluster")


def _work(name: str, pickled: bytes, batch: Batch, revision: int) -> BatchOutcome:
    if revision != REVISION:
        raise InputError("A worker has another version of advnoise.")
    with _loading:
        if name not in _loaded:
            _loaded.clear()
            # The model is code and weights from our own client, whose device may not be here.
            classifier, own_attacks = torch.load(io.BytesIO(pickled), "cpu", pickle_module=pickle)
            classifier.move_to_own_device()
            _loaded[name] = ModelUnderTest(classifier, own_attacks)
        tested = _loaded[name]
    return run_batch(tested, batch)


def _pickled(work: object) -> bytes:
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
            torch.save(work, file := io.BytesIO(), cloudpickle, pickle.HIGHEST_PROTOCOL)
            return file.getvalue()
        except Exception as error:  # a model can hold anything
            raise InputError(f"The model cannot be pickled for the workers: {error}") from error
