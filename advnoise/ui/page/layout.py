"""The page as a whole."""

from functools import partial
from importlib import resources
from typing import cast

import gradio as gr
from PIL import ImageOps

from advnoise.images.examples import EXAMPLES
from advnoise.images.photo import load_photo
from advnoise.ui.page import controls, endpoint, followups, studies
from advnoise.ui.page.defence import Defence
from advnoise.ui.page.explore import Explore
from advnoise.ui.page.screen import Screen
from advnoise.ui.page.stickers import Stickers
from advnoise.ui.page.wiring import Wiring, in_browser
from advnoise.ui.render import markup
from advnoise.ui.server.gradio_internals import Blocks
from advnoise.ui.server.site import Site

HEADER = (
    "<h1>advnoise</h1><p>Invisible noise that makes a classifier see the class you name. "
    "Uploads and results are deleted within an hour.</p>"
    '<div id="offline" role="alert">You are offline. Changes are sent when you are back.</div>'
)
CREDITS = (
    "<p>Examples: Stefan van der Walt, Rachel Michetti and Lav Varshney (CC0), SpaceX (public "
    "domain), danielbuechele (palace, CC BY 2.0).</p>"
)


def build(site: Site) -> gr.Blocks:
    with Blocks(title="advnoise", analytics_enabled=False, fill_width=True) as blocks:
        wiring, screen = Wiring(site), Screen()
        gr.HTML(HEADER, elem_id="header")
        with gr.Row(elem_id="main"):
            with gr.Column(elem_id="controls"):
                controls.build_main(wiring)
            with gr.Column(elem_id="more"):
                controls.build_more(wiring)
            with gr.Column(elem_id="views"):
                screen.lay_out_outcome()
                with gr.Tabs(overflow_behavior="wrap") as tabs:
                    tab = partial(gr.Tab, render_children=True)
                    with tab("Explore", elem_id="explore-tab"):
                        screen.lay_out_run(wiring)
                        followups.build_extras(wiring)
                    with tab("Compare", elem_id="compare-tab"):
                        studies.build(wiring)
                    with tab("Does it hold?", elem_id="check-tab"):
                        followups.build_check(wiring)
                    with tab("Stickers", elem_id="stickers-tab"):
                        Stickers(wiring)
                    with tab("Why it works", elem_id="boundary-tab"):
                        followups.build_boundary(wiring)
                    with tab("A defence", elem_id="defence-tab") as defence:
                        Defence(wiring, defence)
        for each in cast(list[gr.Tab], tabs.children):
            in_browser(each.select, f"() => advnoise.openTab('{each.elem_id}')")
        gr.HTML(CREDITS, elem_id="credits")
        Explore(wiring, screen)
        wiring.finish(blocks)
        endpoint.build(site, blocks)
    return blocks


def _read(name: str) -> str:
    return resources.files("advnoise.ui.page").joinpath(name).read_text("utf-8")


def scripts() -> str:
    names = "state.js", "photo_box.js", "class_box.js", "digit_pad.js", "sticker_pad.js"
    return f"<script>{''.join(map(_read, names))}</script>"


def styles() -> str:
    css = _read("style.css")
    for path in EXAMPLES:
        address = markup.inline(ImageOps.fit(load_photo(path), (120, 88)), "jpeg")
        css += f"#example-{path.stem} {{ background: center / cover url({address}); }}\n"
    return css
