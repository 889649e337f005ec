"""The app: one Gradio Blocks page and its HTTP API."""

import os

# isort: off
from advnoise.ui.server import zerogpu  # first: `spaces` must be imported before torch starts CUDA

# isort: on
import torch
from starlette.middleware import Middleware

from advnoise.models.loading import Model
from advnoise.ui.page import layout
from advnoise.ui.server import tasks
from advnoise.ui.server.guard import MAX_UPLOAD_BYTES, Guard
from advnoise.ui.server.menu import Menu
from advnoise.ui.server.site import Site
from advnoise.ui.server.storage import Storage
from advnoise.ui.server.worker import MAX_JOBS, Worker


def launch(model: Model = None, *, host: str | None = None, port: int | None = None) -> None:
    """Serve the app until interrupted, with `model` added to its menu and chosen.

    It listens on 127.0.0.1 unless `host` or GRADIO_SERVER_NAME says otherwise, as on a Space.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if cores := os.environ.get("CPU_CORES"):  # a Space sees its host's cores, not its own
        torch.set_num_threads(max(int(float(cores)), 1))
    menu = Menu(model)
    with Storage() as storage:
        site = Site(menu, storage, Worker(take_turns=not zerogpu.ACTIVE))
        blocks = layout.build(site).queue(max_size=4 * MAX_JOBS, default_concurrency_limit=None)
        # Gradio polls its queue every millisecond, and each time takes a core from the run.
        blocks._queue.sleep_when_free = 0.02
        blocks._queue.progress_update_sleep_when_free = 0.5
        site.worker.submit(tasks.warm_up(menu.model(menu.first)))
        blocks.launch(
            server_name=host,
            server_port=port,
            share=False,
            ssr_mode=False,
            run_history=False,
            enable_monitoring=False,
            footer_links=["api"],
            max_threads=3 * MAX_JOBS,
            max_file_size=MAX_UPLOAD_BYTES,
            state_session_capacity=1000,
            css=layout.styles(),
            app_kwargs={"middleware": [Middleware(Guard, folder=storage.root)]},
            prevent_thread_lock=True,
        )
        blocks.block_thread()  # in a notebook too, or the files would be gone at once
