import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from distributed import Client

import advnoise
from advnoise.evaluation import run
from advnoise.evaluation.batch import Batch
from advnoise.evaluation.cluster import _pickled, _work
from advnoise.evaluation.schedule import REVISION
from advnoise.evaluation.settings import EvaluationSettings
from tests.evaluation.support import Wrapped, classifier, some_digits

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers. They can import advnoise, but not these tests."""
    (tmp_path / "advnoise").symlink_to(Path(advnoise.__file__).parent)
    processes, file = [], tmp_path / "scheduler.json"

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "OMP_NUM_THREADS": "1"}
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_records_though_a_worker_is_killed(cluster, monkeypatch, tmp_path):
    address, workers = cluster
    monkeypatch.setitem(run.BATCH, True, 4)
    model, pairs, eps = classifier(Wrapped(after=lambda logits: logits * 2)), some_digits(40), 0.15
    here = advnoise.evaluate(pairs, model, eps)
    monkeypatch.delattr(run, "run_batch")  # nothing more can run in this process

    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, 120)
        pids = client.run(os.getpid)

        def photos():
            yield from pairs[:24]
            busy = next(worker for worker, tasks in client.processing().items() if tasks)
            next(worker for worker in workers if worker.pid == pids[busy]).kill()
            yield from pairs[24:]

        there = advnoise.evaluate(photos(), model, eps, cluster=address)
        assert len(client.nthreads()) == 1 and there.resumed == 0
        assert there.records == here.records
        files = zip(
            here.save_examples(tmp_path / "a"), there.save_examples(tmp_path / "b"), strict=True
        )
        assert all(one.read_bytes() == other.read_bytes() for one, other in files)

        assert advnoise.evaluate(pairs[:4], model, eps, cluster=client).records == here.records[:4]
        assert client.status == "running"

        def photos_and_no_workers():
            yield from pairs[:8]
            for worker in workers:
                worker.kill()
            yield from pairs[8:]

        monkeypatch.setattr("advnoise.evaluation.cluster.PATIENCE", 1)
        with pytest.raises(advnoise.InputError, match="no workers"):
            advnoise.evaluate(photos_and_no_workers(), model, eps, cluster=client)


def test_a_worker_uses_its_own_device_and_not_the_clients():
    model = classifier(Wrapped())
    batch = Batch(
        np.array(some_digits(1)[0][0])[None, None], ((0,),), EvaluationSettings((0.3,), "linf", 0)
    )
    sent = _pickled((model.changed(device=torch.device("cuda:7")), ()))
    assert _work("model", sent, batch, REVISION).verdicts[0].broken_at == 0.3
