"""The HTTP API and its guards, against a server of our own on loopback."""

import http.server
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import psutil
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image

import advnoise
from advnoise.ui.render import markup
from advnoise.ui.server import storage, worker
from advnoise.ui.server.menu import Menu
from benchmarks.server import serving
from tests.support import CAT, COFFEE, GOLDFISH, RESNET18, independent_probabilities, linear


def call(server, photo, folder, **arguments):
    with closing(
        Client(server.url, verbose=False, download_files=folder, analytics_enabled=False)
    ) as client:
        return client.predict(handle_file(photo), api_name="/attack", **arguments)


def test_simultaneous_calls_each_get_the_librarys_file(server, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(
            lambda photo: call(server, photo, tmp_path, target=" Goldfish"), [CAT, COFFEE]
        )
    for photo, (path, fields) in zip([CAT, COFFEE], answers, strict=True):
        alone = advnoise.attack(photo, "goldfish", model=RESNET18)
        assert Image.open(path).tobytes() == alone.image.tobytes()
        assert (fields["success"], fields["l2"]) == (True, alone.l2)


def test_a_missed_goal_has_no_file(server, tmp_path):
    path, fields = call(server, CAT, tmp_path, target="1", method="pgd", iterations=1)
    assert (path, fields["success"], fields["output"]) == (None, False, None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "crane"}, "517"),
        ({"iterations": 5000}, "1 to 500"),
        ({"method": "x"}, "minimal"),
    ],
)
def test_bad_calls_name_the_cause(server, tmp_path, arguments, cause):
    with pytest.raises(AppError, match=cause):
        call(server, CAT, tmp_path, **arguments)


def test_it_listens_on_loopback_only(server):
    sockets = psutil.Process(server.pid).net_connections()
    assert {found.laddr.ip for found in sockets if found.status == "LISTEN"} == {"127.0.0.1"}


def test_it_neither_fetches_addresses_nor_opens_other_files(server, tmp_path):
    visits = []

    class Mock(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)

    secret = tmp_path / "secret.png"
    secret.write_bytes(CAT.read_bytes())
    (inside,) = server.files.glob("advnoise-*")
    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{mock.server_port}/photo.png"
        for path in (address, str(secret), f"{inside}/{os.path.relpath(secret, inside)}"):
            file = {"path": path, "meta": {"_type": "gradio.FileData"}}
            api = f"{server.url}/gradio_api"
            answers = [
                httpx.post(
                    f"{api}/call/attack", json={"data": [file, "", "pgd", None, None, None]}
                ),
                httpx.post(f"{api}/call/v2/attack", json={"photo": file}),
                httpx.post(f"{api}/queue/join", json={"data": [[file]], "fn_index": 0}),
                *(httpx.get(f"{api}/{route}{path}") for route in ("file=", "file/", "proxy=")),
            ]
            assert [answer.status_code for answer in answers] == [403] * 6
        mock.shutdown()
    assert not visits
    assert httpx.get(f"{server.url}/gradio_api/deep_link?session_hash=x").status_code == 403


def test_only_the_menus_models_can_be_chosen():
    own = linear()
    menu = Menu(own)
    assert menu.model(menu.first) is own
    assert menu.labels(menu.first).names == ["zero", "one", "two"]
    assert len(menu.labels(RESNET18)) == 1000
    for name in ("local-dir:/tmp", "resnet34.tv_in1k", None, ["x"]):
        with pytest.raises(advnoise.InputError, match="menu"):
            menu.model(name)


def test_text_stays_text():
    text = '"><script>x</script>'
    pieces = [
        markup.notice(text),
        markup.table([text], [[text]]),
        markup.photo_alone(Path(text), text),
    ]
    assert "<script" not in "".join([*pieces, *markup.progress_plots([], text, 0.9)])


def test_expired_and_surplus_files_are_swept(monkeypatch):
    with storage.Storage() as store:
        old, older, new = (store.new_folder() / "file" for _ in range(3))
        for path, age in [(old, 600), (older, 3400), (new, 0)]:
            path.write_bytes(bytes(100_000))
            os.utime(path, (time.time() - age,) * 2)
        store.sweep()
        assert (older.exists(), old.exists()) == (False, True)
        monkeypatch.setattr(storage, "MAX_TOTAL_BYTES", 150_000)
        store.sweep()
        assert (old.exists(), new.exists()) == (False, True)
    assert not store.root.exists()


def endless(closed):
    try:
        while True:
            time.sleep(0.005)
            yield "more"
    finally:
        closed.set()


def test_a_long_job_lets_others_in_and_ends_when_unwatched(monkeypatch):
    monkeypatch.setattr(worker, "TURN_SECONDS", 1.5)
    line, closed = worker.Worker(), threading.Event()
    long = line.watch(endless(closed))
    assert next(long)[1] == 0
    ticks = list(line.watch(iter(["short"])))
    assert (ticks[0], ticks[-1][0]) == (([], 1), ["short"])
    long.close()
    assert closed.wait(10)


def test_a_job_that_fails_midway_leaves_the_worker_working():
    line = worker.Worker()
    with pytest.raises(advnoise.InputError, match="failed on the server"):
        line.wait_for(1 / n for n in (1, 0))
    assert line.wait_for(iter([1, 2])) == [1, 2]


def test_the_line_is_bounded():
    line = worker.Worker()
    jobs = [line.submit(endless(threading.Event())) for _ in range(worker.MAX_JOBS)]
    with pytest.raises(advnoise.InputError, match="busy"):
        line.submit(iter([]))
    for job in jobs:
        job.cancelled = True


FORKING_SPACES = '''
"""Stands in for ZeroGPU's package: runs a generator in a fork, and pickles all that crosses."""
import multiprocessing, pickle

def gradio_auto_wrap(function):
    return function

def GPU(duration):
    def decorate(function):
        def child(arguments, queue):
            try:
                for event in function(*pickle.loads(arguments)):
                    queue.put(event)
            finally:
                queue.put(Ellipsis)

        def parent(*arguments):
            fork = multiprocessing.get_context("fork")
            queue = fork.Queue()
            fork.Process(target=child, args=(pickle.dumps(arguments), queue)).start()
            print("forked", flush=True)
            yield from iter(lambda: queue.get(timeout=60), Ellipsis)
        return parent
    return decorate
'''


@pytest.mark.skipif(not hasattr(os, "fork"), reason="ZeroGPU forks")
def test_a_run_crosses_zerogpus_fork(tmp_path):
    (tmp_path / "spaces.py").write_text(FORKING_SPACES)
    with serving(
        tmp_path, "--model", RESNET18, PYTHONPATH=str(tmp_path), SPACES_ZERO_GPU="true"
    ) as space:
        path, _ = call(space, CAT, tmp_path, target="goldfish", method="pgd")
    assert "forked" in space.log.read_text()
    assert independent_probabilities(path)[GOLDFISH] >= 0.9
