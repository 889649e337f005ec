"""The HTTP API's `/attack`, which has inputs of its own and so ignores the page's state."""

from pathlib import Path
from typing import Any

import gradio as gr

from advnoise.errors import InputError
from advnoise.methods import DEFAULT_METHOD
from advnoise.ui.server import tasks, zerogpu
from advnoise.ui.server.request import Request
from advnoise.ui.server.site import Site


def build(site: Site) -> None:
    def attack(
        photo: str | None,
        target: str | None = None,
        method: str = DEFAULT_METHOD,
        step_size: float | None = None,
        iterations: float | None = None,
        threshold: float | None = None,
    ) -> tuple[str | None, dict[str, Any]]:
        """Make the model see `target` (blank: any other class). Returns the file and figures."""
        try:
            if not photo:
                raise InputError("Send a photo.")
            settings = {"step_size": step_size, "iterations": iterations, "threshold": threshold}
            wanted = (target or "").strip() or None
            request = Request.checked(
                site.menu, Path(photo), site.menu.first, wanted, method=method, **settings
            )
            folder = site.storage.new_folder()
            report = site.worker.wait_for(zerogpu.with_gpu(tasks.attack, request, folder, False))[
                -1
            ].report
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from None
        path = tasks.result_path(request, folder)
        figures = {"photo": request.photo.name, **report.to_dict()}
        return (
            (str(path), figures | {"output": path.name})
            if report.success
            else (None, figures | {"output": None})
        )

    with gr.Group(visible=False):
        inputs = [gr.File(), gr.Textbox(""), gr.Textbox(DEFAULT_METHOD)]
        inputs += [gr.Number(None) for _ in range(3)]
        gr.Button().click(attack, inputs, [gr.File(), gr.JSON()], api_name="attack")
