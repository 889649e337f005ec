"""The page as a whole."""

import base64
from importlib import resources

import gradio as gr
from PIL import ImageOps

from advnoise.images import edits
from advnoise.images.examples import EXAMPLES
from advnoise.images.photo import load_photo
from advnoise.ui.page import endpoint, followups, studies
from advnoise.ui.page.controls import Controls
from advnoise.ui.page.explore import Explore
from advnoise.ui.server.site import Site, Visitor

HEADER = (
    "<h1>advnoise</h1><p>Invisible noise that makes a classifier see the class you name. "
    "Uploads and results are deleted within an hour.</p>"
)
CREDITS = (
    "<p>Examples: Stefan van der Walt, Rachel Michetti and Lav Varshney (CC0), SpaceX (public "
    "domain), danielbuechele (palace, CC BY 2.0).</p>"
)


def build(site: Site) -> gr.Blocks:
    with gr.Blocks(title="advnoise", analytics_enabled=False, fill_width=True) as blocks:
        visitor = gr.State(Visitor())
        gr.HTML(HEADER, elem_id="header")
        with gr.Row(elem_id="main"):
            with gr.Column(scale=0, min_width=320, elem_id="controls"):
                controls = Controls(site, visitor)
            with gr.Column(scale=1, min_width=320, elem_id="views"), gr.Tabs():
                with gr.Tab("Explore"):
                    explore = Explore(site, visitor, controls)
                    derived = followups.build_extras(site, visitor)
                studies.build(site, visitor, controls)
                with gr.Tab("Does it hold?"):
                    derived.append(followups.build_check(site, visitor))
        gr.HTML(CREDITS, elem_id="credits")
        explore.wire(blocks, derived)
        endpoint.build(site)
    return blocks


def styles() -> str:
    css = resources.files("advnoise.ui.page").joinpath("style.css").read_text("utf-8")
    for path in EXAMPLES:
        thumbnail = edits.encode(ImageOps.fit(load_photo(path), (120, 88)), "jpeg")
        address = f"data:image/jpeg;base64,{base64.b64encode(thumbnail).decode()}"
        css += f"#example-{path.stem} {{ background: center / cover url({address}); }}\n"
    return css
