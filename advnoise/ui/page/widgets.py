"""The two controls that Gradio lacks, each drawn by a script of the same name.

gr.Image would decode a photo its own way, and gr.Dropdown would search the classes its own way.
"""

import json
from typing import Any

import gradio as gr

from advnoise.errors import InputError
from advnoise.images.limits import MAX_BYTES
from advnoise.labels import ANY_OTHER
from advnoise.ui.page.wiring import Properties, Wiring, in_browser
from advnoise.ui.server.request import EXAMPLES_BY_SOURCE

MAX_MATCHES = 1200
MAX_TEXT = 200

_PHOTO_BOX = """
<button type="button" class="choose">Choose, drop or paste a photo</button>
<button type="button" class="camera">Take a photo</button>
<input type="file" accept="image/*,.heic,.heif,.avif,.tif,.tiff" hidden>
<p role="status"></p>
<p class="name"></p>
"""
_CLASS_BOX = """
<label for="{name}-text">{label}</label>
<input id="{name}-text" type="text" role="combobox" aria-autocomplete="list" aria-expanded="false"
  aria-controls="{name}-list" autocomplete="off" autocapitalize="none" spellcheck="false"
  maxlength="{most}" placeholder="{hint}">
<ul id="{name}-list" role="listbox" aria-label="Matches" tabindex="-1" hidden></ul>
"""


def photo_box(wiring: Wiring) -> None:
    wiring.bind_script("photo", lambda form: {"value": form.state.photo.name})
    gr.HTML(_PHOTO_BOX, js_on_load=f"advnoise.photoBox(element, {MAX_BYTES})", elem_id="photo")


def examples() -> None:
    with gr.Row(elem_id="examples"):
        for source, path in EXAMPLES_BY_SOURCE.items():
            button = gr.Button(path.stem, min_width=0, elem_id=f"example-{path.stem}")
            photo = json.dumps({"name": path.name, "source": source})
            in_browser(button.click, f"() => advnoise.setPhoto({photo})")


def class_box(
    wiring: Wiring, name: str, label: str, properties: Properties, optional: bool = False
) -> None:
    def search(query: Any) -> list[tuple[str, str, bool]]:
        """Matches for [model, text]: each one's value, its description and if it is preselected."""
        try:
            labels, text = wiring.site.menu.labels(query[0]), str(query[1])[:MAX_TEXT].strip()
        except (InputError, LookupError, TypeError):
            return []
        matches, meant = labels.search(text)[:MAX_MATCHES], labels.meant(text)
        found = [(labels.spelling(c), labels.describe(c), c == meant) for c in matches]
        if not optional and ANY_OTHER.startswith(text.lower()):
            first = not text or len(text) >= len("any")
            found.insert(0 if first else len(found), (ANY_OTHER, ANY_OTHER, bool(text) and first))
        return found

    hint = "What the model sees now" if optional else "A class, or a group such as dog"
    gr.HTML(
        _CLASS_BOX.format(name=name, label=label, hint=hint, most=MAX_TEXT),
        js_on_load=f'advnoise.classBox(element, server, "{name}", {json.dumps(optional)})',
        server_functions=[search],
        elem_id=name.replace("_", "-"),
        elem_classes="class-box",
    )
    wiring.bind_script(name, properties)
