import subprocess
import sys
import threading

import psutil
import pytest
import torch

import advnoise
from advnoise.hardware import cores
from tests.support import grey, linear


def idle_teams():
    return [
        thread for thread in threading.enumerate() if thread.name == "advnoise-hold_idle_threads"
    ]


@pytest.fixture
def host(monkeypatch):
    """Sixty-four cores, of which the container may use four. Returns what `share` then does."""
    done = {"threads": 64}
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OMP_WAIT_POLICY", "GOMP_SPINCOUNT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 64)
    monkeypatch.setattr(cores.joblib, "cpu_count", lambda: 4)
    monkeypatch.setattr(torch, "get_num_threads", lambda: done["threads"])
    monkeypatch.setattr(torch, "set_num_threads", lambda n: done.update(threads=n))
    return done


@pytest.mark.parametrize(
    ("environment", "threads"),
    [
        ({}, 4),
        ({"CPU_CORES": "2"}, 2),
        ({"OMP_NUM_THREADS": "64"}, 64),
    ],
)
def test_threads_follow_the_quota_unless_the_user_has_set_them(
    host, monkeypatch, environment, threads
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    cores.limit_threads.__wrapped__()
    assert host == {"threads": threads}


@pytest.mark.parametrize("policy", ["", "active"])
def test_the_machine_is_watched_only_while_a_run_is_under_way(host, monkeypatch, policy):
    monkeypatch.setenv("OMP_WAIT_POLICY", policy)
    cores.limit_threads.cache_clear()
    before = set(threading.enumerate())
    steps = advnoise.stream(grey(), "one", model=linear())
    assert set(threading.enumerate()) <= before
    watched = {any(t not in before for t in threading.enumerate()) for s in steps if not s.last}
    assert watched == {sys.platform == "linux" and not policy}
    advnoise.attack(grey(), "one", model=linear())
    assert set(threading.enumerate()) <= before


def test_a_thread_count_given_to_torch_stays(host):
    host["threads"] = 6
    cores.limit_threads.__wrapped__()
    assert host["threads"] == 6


@pytest.mark.parametrize(
    ("count", "threads", "spare", "crowded"), [(2, 2, 0.1, 0.9), (8, 4, 3.9, 4.9)]
)
def test_threads_outnumber_the_cores_only_while_others_need_ours(
    monkeypatch, count, threads, spare, crowded
):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)

    def loads():
        yield spare
        assert not idle_teams()
        yield from (crowded, crowded)
        teams = idle_teams()
        assert len(teams) * (threads - 1) <= count < 1 + (len(teams) + 1) * (threads - 1)
        yield spare
        for team in teams:
            team.join(30)
        assert not idle_teams()

    cores.make_way(count, loads())


@pytest.mark.skipif(sys.platform != "linux", reason="the spinning is GNU OpenMP's")
def test_a_busy_program_is_noticed():
    loads = cores.taken_by_others(psutil.Process().cpu_affinity(), threading.Event())
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            assert any(next(loads) > cores.CROWDED for _ in range(100))
        finally:
            busy.kill()


@pytest.mark.parametrize(("pixels", "threaded"), [(28 * 28, False), (10**6, True)])
def test_only_large_pictures_are_made_on_other_threads_and_in_order(pixels, threaded):
    made = cores.in_parallel(lambda n: (n, threading.get_ident()), range(9), pixels)
    assert [n for n, _ in made] == list(range(9))
    assert {thread != threading.get_ident() for _, thread in made} == {threaded}
