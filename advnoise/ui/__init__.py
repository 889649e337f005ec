"""The app: one Gradio Blocks page and its HTTP API."""

__lazy_modules__ = ["advnoise.models.loading"]

import atexit
import contextlib
import os
import signal
import socket
import sys
import threading

from starlette.middleware import Middleware

from advnoise.errors import InputError
from advnoise.images.limits import MAX_BYTES
from advnoise.models.loading import Model
from advnoise.ui.page import layout
from advnoise.ui.server import tasks, zerogpu
from advnoise.ui.server.clients import Client
from advnoise.ui.server.fair_queue import MAX_JOBS
from advnoise.ui.server.gradio_internals import ipython_check, poll_seldom
from advnoise.ui.server.guard import Guard
from advnoise.ui.server.menu import Menu
from advnoise.ui.server.site import Site
from advnoise.ui.server.storage import Storage
from advnoise.ui.server.worker import Worker

_PROXIES_OF_A_SPACE = "127.0.0.1,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16"

_running = contextlib.ExitStack()
"""Closes the running app. A process has only one, since Gradio's file folder is process-wide."""
atexit.register(_running.close)


def launch(
    model: Model = None,
    share: bool = False,
    block: bool | None = None,
    *,
    host: str | None = None,
    port: int | None = None,
) -> str:
    """Serve the app, with `model` added to its menu and chosen. Returns its address.

    It listens on 127.0.0.1 unless `host` or GRADIO_SERVER_NAME says otherwise, as on a Space.
    Port 0 is any that is free.
    `share` also opens a public link through Gradio's servers. With `block`, which is the default
    outside a notebook, it serves until interrupted. Without, it returns once the page is served and
    torch is imported, and serves until Python exits or the next `launch` takes its place.
    """
    _set_up_process()
    menu = Menu(model)
    block = not ipython_check() if block is None else block
    if block and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that cleanup runs
    _running.close()
    with contextlib.ExitStack() as starting:

        def new_worker() -> Worker:
            return starting.enter_context(contextlib.closing(Worker(take_turns=not zerogpu.ACTIVE)))

        storage = starting.enter_context(Storage())
        site = Site(
            menu, storage, new_worker(), new_worker() if menu.is_black_box(menu.first) else None
        )
        blocks = layout.build(site)
        blocks.queue(max_size=4 * MAX_JOBS, default_concurrency_limit=None, api_open=False)
        poll_seldom(blocks)
        _, local, public = blocks.launch(
            server_name=host,
            server_port=free_port() if port == 0 else port,
            share=share,
            ssr_mode=False,
            run_history=False,
            enable_monitoring=False,
            footer_links=["api"],
            max_threads=3 * MAX_JOBS,
            max_file_size=MAX_BYTES,
            state_session_capacity=1000,
            css=layout.styles(),
            head=layout.scripts(),
            app_kwargs={"middleware": [Middleware(Guard, storage=site.storage)]},
            prevent_thread_lock=True,
        )
        starting.enter_context(site.decoders)
        starting.callback(blocks.close, verbose=False)
        _running.push(starting.pop_all())
    if block:
        with _running, contextlib.suppress(KeyboardInterrupt):
            _load_engine(site)
            blocks.block_thread()
    else:
        _load_engine(site)
    return public or local


def free_port() -> int:
    """A port that the OS assigns. Given port 0, Gradio would put 0 in its own URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _set_up_process() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Otherwise Gradio runs pandas after every event, for a monitoring page that is turned off.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**9))
    if os.environ.get("SPACE_ID"):  # otherwise all visitors share the proxy's IP and one quota
        os.environ.setdefault("FORWARDED_ALLOW_IPS", _PROXIES_OF_A_SPACE)


def _load_engine(site: Site) -> None:
    """Import torch on the caller's thread, so that the caller's own imports cannot race with it."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(usual / 25)  # the server waits this long for the GIL after each I/O call
    try:
        site.menu.load()
    except BaseException:
        _running.close()
        raise
    finally:
        sys.setswitchinterval(usual)
    threading.Thread(target=_warm_up, args=(site,), daemon=True).start()


def _warm_up(site: Site) -> None:
    model = site.menu.model(site.menu.first)
    with contextlib.suppress(InputError):  # shown later, to the first visitor who needs it
        list(site.watch(tasks.warm_up(model), Client(), [model]))
