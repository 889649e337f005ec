"""The HTTP API's `/attack`, which has inputs of its own and so ignores the page's state."""

import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import gradio as gr

from advnoise.errors import InputError
from advnoise.ui.page.state import Form, PageState
from advnoise.ui.server import gradio_internals, tasks, zerogpu
from advnoise.ui.server.clients import Client
from advnoise.ui.server.request import EXAMPLES_BY_SOURCE, UPLOAD_IT, Request, photo_gone
from advnoise.ui.server.site import Site

Answer = tuple[str | None, dict[str, Any]]


def build(site: Site, blocks: gr.Blocks) -> None:
    usual_method = Form(PageState(), site).method.name

    def attack(
        photo: Any,
        target: Any = None,
        method: Any = usual_method,
        step_size: Any = None,
        iterations: Any = None,
        threshold: Any = None,
        true_label: Any = None,
        http: gr.Request = None,  # type: ignore[assignment]
    ) -> Answer:
        """Make the model see `target` (blank: any class but `true_label`, or but its own answer).

        `photo` is handle_file("your photo.jpg"), or an example. Returns the file and its figures.
        """
        wanted = gradio_internals.is_awaited(blocks)
        aim = (
            name.strip() or None if isinstance(name, str) else name for name in (target, true_label)
        )
        settings = {"step_size": step_size, "iterations": iterations, "threshold": threshold}
        try:
            path, menu = _sent_photo(photo, site), site.menu
            request = Request.checked(
                menu, path, menu.first, *aim, method=method or usual_method, **settings
            )
            return _answer(site, request, Client.of(http, http.session_hash), wanted)
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from None

    with gr.Group(visible=False):
        # Nothing is preprocessed, so these only describe the API. The footer's snippets take
        # their photo from the list: for a gr.File they would name an address, which is refused.
        inputs = [
            gr.Dropdown(list(EXAMPLES_BY_SOURCE), value=None, label="photo"),
            gr.Textbox("", label="target"),
            gr.Textbox(usual_method, label="method"),
            *(gr.Number(None, label=name) for name in ("step_size", "iterations", "threshold")),
            gr.Textbox("", label="true_label"),
        ]
        outputs = [gr.File(label="result"), gr.JSON(label="figures")]
        gr.Button().click(attack, inputs, outputs, api_name="attack", preprocess=False)


def _sent_photo(sent: Any, site: Site) -> Path:
    source = sent.get("path") if isinstance(sent, dict) else sent
    if path := site.find_photo(source):
        return path
    if site.storage.holds(source):
        raise photo_gone(Path(str(source)).name)
    raise InputError(UPLOAD_IT if source else "Send a photo.")


def _answer(site: Site, request: Request, client: Client, wanted: Callable[[], bool]) -> Answer:
    folder, events = site.storage.new_folder(client), []
    path, gradients = tasks.result_path(request, folder), tasks.gradients(request.options)
    task = zerogpu.run(tasks.attack, request, folder, False, gradients=gradients)
    try:
        with closing(site.watch(task, client, request.models)) as ticks:
            for new, _ in ticks:
                events += new
                if not wanted():
                    raise InputError("The call was cancelled.")
    except InputError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    report = events[-1].report
    notes = [event.note for event in events if isinstance(event, zerogpu.OnCpu)]
    figures = {"photo": request.photo.name, **report.to_dict()}
    figures["message"] = " ".join([report.message, *notes])
    figures["output"] = path.name if report.success else None
    return str(path) if report.success else None, figures
