"""One server and one browser for all of the app's tests."""

import os
import time

import httpx
import pytest
import timm
import torch
from playwright.sync_api import Error, sync_playwright

from advnoise import load_photo, ui
from advnoise.images.examples import EXAMPLES
from benchmarks.page import LAPTOP, PATIENCE_SECONDS
from benchmarks.server import chromium, serving
from tests.ui.visit import LABELS, Visit


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """An owner's model with labels of its own, which takes milliseconds for a gradient."""
    torch.manual_seed(0)
    model = timm.create_model("test_resnet", num_classes=len(LABELS), zero_init_last=False)
    model.pretrained_cfg |= {"input_size": (3, 64, 64)}
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    photos = torch.stack([transform(load_photo(path)) for path in EXAMPLES])
    with torch.no_grad():  # blind to flat colour, fitted to photos and undecided: easy to fool
        model.conv1[0].weight -= model.conv1[0].weight.mean((2, 3), keepdim=True)
        torch.optim.swa_utils.update_bn([photos], model)
        model.fc.weight *= 20
        model.fc.bias -= model.eval()(photos).mean(0)
    folder = tmp_path_factory.mktemp("tiny")
    timm.models._hub.save_for_hf(model, folder, {"label_names": LABELS}, safe_serialization=True)
    return f"local-dir:{folder}"


@pytest.fixture(scope="session")
def server(tmp_path_factory, tiny):
    with serving(tmp_path_factory.mktemp("server"), "--model", tiny) as running:
        yield running
    assert not list(running.files.glob("advnoise-*")), "the server left files behind"
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def launch(tiny, tmp_path, monkeypatch):
    """Serves in this process. Each call takes the place of the last, at the same address."""
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "files"))
    monkeypatch.setattr(ui, "ipython_check", lambda: True)  # in a notebook it does not block
    port = ui.free_port()
    yield lambda model=tiny: ui.launch(model, port=port)
    ui._running.close()
    assert not os.listdir(tmp_path / "files")  # noqa: PTH208
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"http://127.0.0.1:{port}")


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        try:
            launched = chromium(playwright)
        except Error as error:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"No Chromium; run `playwright install chromium`. {error.message[:100]}")
        yield launched.new_context(viewport=LAPTOP)


@pytest.fixture
def visit(browser, server):
    with Visit(browser.new_page(), server.url) as visit:
        yield visit


@pytest.fixture
def wait_until():
    def wait(condition):
        for _ in range(20 * PATIENCE_SECONDS):
            if condition():
                return
            time.sleep(0.05)
        pytest.fail("It never happened.")

    return wait
