"""What we use of our libraries beyond their documented interfaces is still there.

A failure here names what an upgrade took away. Mend it in that library's `*_internals.py`.
"""

import inspect
import io

import gradio
import pytest
import torch
from gradio.queueing import Event
from PIL import Image, ImageFile, PngImagePlugin
from torch import nn

from advnoise.models import torch_internals
from advnoise.models.accelerate import onednn
from advnoise.ui.server import gradio_internals
from tests.support import CAT


@pytest.mark.skipif(not onednn.available(), reason="these are for x86")
@pytest.mark.parametrize("name", torch_internals.OPERATORS)
def test_torch_has_the_operator(name):
    assert callable(torch_internals.operator(name))


def test_torch_keeps_a_compiled_module_under_that_name():
    inner = nn.Linear(1, 1)
    children = dict(torch.compile(inner, backend="eager").named_children())
    assert children == {torch_internals.COMPILED_MODULE: inner}


def test_gradio_has_its_queue_and_its_check_of_inputs():
    queue = gradio.Blocks(analytics_enabled=False).queue()._queue
    for name in "sleep_when_free", "progress_update_sleep_when_free", "event_ids_to_events":
        assert hasattr(queue, name)
    assert "self.alive" in inspect.getsource(Event)
    assert gradio_internals.LocalContext.event_id.get(None) is None
    theirs, ours = (
        list(inspect.signature(kind.validate_inputs).parameters)
        for kind in (gradio.Blocks, gradio_internals.Blocks)
    )
    assert theirs == ours


def test_pillow_has_its_hooks():
    image = PngImagePlugin.PngImageFile(io.BytesIO(CAT.read_bytes()))
    assert type(image.png) is PngImagePlugin.PngStream
    for name in "call", "crc", "crc_skip", "im_info", "fp":
        assert hasattr(image.png, name)
    assert (image.tile[0].args, image.decoderconfig) == ("RGB", ())
    assert "load_read" in inspect.getsource(ImageFile.ImageFile.load)
    assert Image.OPEN["PNG"][1](CAT.read_bytes()[:16])
