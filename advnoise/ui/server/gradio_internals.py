"""Our uses of Gradio's undocumented interfaces, apart from its routes and its HTML."""

from collections.abc import Callable
from typing import Any

import gradio as gr
from gradio.context import LocalContext
from gradio.utils import ipython_check

__all__ = ["Blocks", "ipython_check", "is_awaited", "poll_seldom"]


class Blocks(gr.Blocks):
    def validate_inputs(self, block_fn: Any, inputs: list[Any]) -> None:
        """Lets a call that lists its values by position leave out the last ones."""
        if block_fn.api_name == "attack":
            inputs += [None] * (len(block_fn.inputs) - len(inputs))
        super().validate_inputs(block_fn, inputs)


def is_awaited(blocks: gr.Blocks) -> Callable[[], bool]:
    """Call it inside a handler. Returns a function that says if the caller is still connected."""
    call = blocks._queue.event_ids_to_events[LocalContext.event_id.get() or ""]
    return lambda: call.alive


def poll_seldom(blocks: gr.Blocks) -> None:
    """Slow down Gradio's queue polling, which by default takes CPU time every millisecond."""
    blocks._queue.sleep_when_free = 0.02
    blocks._queue.progress_update_sleep_when_free = 0.5
