"""Nobody can take the line, the disk or the worker from the others."""

import os
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import httpx
import pytest

import advnoise
from advnoise.ui.server import fair_queue, storage, worker
from advnoise.ui.server.clients import Client
from advnoise.ui.server.fair_queue import Entry, FairQueue

ME = Client("network", "me")


def joined(waiting, clients):
    entries = [Entry(one) for one in clients]
    return entries, [refused for entry in entries if (refused := waiting.add(entry))]


def turns(waiting, count):
    for _ in range(count):
        waiting.end_turn(entry := waiting.start_turn())
        yield entry.client


def test_a_session_has_a_share_of_the_line_and_as_many_turns_as_any_other():
    waiting, greedy = FairQueue(), Client("network", "greedy")
    joined(waiting, [greedy] * fair_queue.MAX_JOBS_OF_A_SESSION)
    with pytest.raises(advnoise.InputError, match="share"):
        waiting.add(Entry(greedy))
    assert set(turns(waiting, 10)) == {greedy}
    joined(waiting, [ME])
    assert list(turns(waiting, 4)) == [greedy, ME, greedy, ME]


def test_making_up_sessions_wins_neither_places_nor_turns_from_another_network():
    waiting = FairQueue()
    entries, refused = joined(
        waiting, [Client("script", str(n)) for n in range(fair_queue.MAX_JOBS + 2)]
    )
    assert refused == entries[-2:]
    list(turns(waiting, 10))
    assert joined(waiting, [ME])[1] == [entries[-3]]
    assert list(turns(waiting, 6)).count(ME) == 3
    assert sum(entry.started for entry in entries) == fair_queue.MAX_STARTED[1]


def test_short_jobs_together_get_as_much_time_as_a_long_one():
    waiting, order = FairQueue(), []
    joined(waiting, [Client("long"), *(Client("short", str(n)) for n in range(8))])
    for _ in range(10):
        order.append((entry := waiting.start_turn()).client.network)
        waiting.end_turn(entry, 1 if order[-1] == "long" else 0.25)
        if order[-1] == "short":
            waiting.remove(entry)
    assert order == (["long"] + ["short"] * 4) * 2


def test_a_household_with_many_ipv6_addresses_is_one_network():
    def network(host):
        return Client.of(SimpleNamespace(client=SimpleNamespace(host=host)), None).network

    assert network("2001:db8::1") == network("2001:db8::2") != network("2001:db8:1::1")
    assert network("::ffff:192.0.2.1") == network("192.0.2.1") != network("::ffff:192.0.2.2")


def endless(closed):
    try:
        while True:
            time.sleep(0.005)
            yield "more"
    finally:
        closed.set()


def events(ticks):
    return [event for new, _ in ticks for event in new]


def test_a_long_job_lets_others_in_and_ends_when_unwatched(monkeypatch):
    monkeypatch.setattr(worker, "TURN_SECONDS", 1.2)
    one, closed = worker.Worker(), threading.Event()
    long = one.watch(endless(closed), ME)
    assert next(long)[1] == ""
    ticks = list(one.watch(iter(["short"]), Client()))
    assert "number 1 in line" in ticks[0][1]
    assert events(ticks) == ["short"]
    long.close()
    assert closed.wait(10)


def test_a_job_that_fails_midway_leaves_the_worker_working():
    one = worker.Worker()
    with pytest.raises(advnoise.InputError, match="failed on the server"):
        events(one.watch((1 / n for n in (1, 0)), ME))
    assert events(one.watch(iter([1, 2]), ME)) == [1, 2]


def test_an_api_call_ends_when_its_caller_has_left(server, wait_until):
    def folders():
        return set(server.files.glob("advnoise-*/*/*/*/"))

    api, before = f"{server.url}/gradio_api/call/v2/attack", folders()
    event = httpx.post(api, json={"photo": "example:cat", "target": "zebra", "iterations": 500})
    with httpx.stream("GET", f"{api}/{event.json()['event_id']}"):
        wait_until(lambda: folders() - before)
    wait_until(lambda: not folders() - before)  # a call that went on would keep its result


def written(store, owner, age):
    path = store.new_folder(owner) / "file"
    path.write_bytes(bytes(100_000))
    os.utime(path, (time.time() - age,) * 2)
    return path


def test_files_expire_and_whoever_has_the_most_loses_their_oldest(monkeypatch):
    with storage.Storage() as store:
        expired, mine = written(store, ME, 3400), written(store, ME, 3000)
        neighbour = [written(store, Client(ME.network, "greedy"), age) for age in (3, 2, 1)]
        script = [written(store, Client("script", str(n)), 9 - n) for n in range(6)]
        store.sweep()
        assert (expired.exists(), all(path.exists() for path in [mine, *script])) == (False, True)
        monkeypatch.setattr(storage, "MAX_TOTAL_BYTES", 700_000)
        store.sweep()
        assert mine.exists()
        assert [path.exists() for path in neighbour] == [False, True, True]
        assert sum(path.exists() for path in script) == 3
    assert not store.root.exists()


LOCKER = (
    "import sys, filelock; (lock := filelock.FileLock(sys.argv[1])).acquire(); print(); input()"
)


def test_what_a_dead_server_left_is_swept_and_nothing_else(tmp_path, monkeypatch):
    other, unrelated = tmp_path / "advnoise-other", tmp_path / "advnoise-checkout"
    for folder in (other, unrelated):
        folder.mkdir()
        (folder / "photo.png").touch()
    (other / storage.MARK).touch()

    def folders_after_a_start():
        monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
        with storage.Storage() as store:
            return {path.parent for path in tmp_path.glob("*/photo.png")} - {store.root}

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", LOCKER, other / storage.LOCK], **pipes) as alive:
        alive.stdout.readline()
        assert folders_after_a_start() == {other, unrelated}
        alive.kill()
    assert folders_after_a_start() == {unrelated}

    with storage.Storage() as first:
        mine = written(first, ME, 0)
        folders_after_a_start()
        assert mine.exists()
