"""A model's first download, from a mock Hub on loopback."""

import re

import pytest
from huggingface_hub import constants

import advnoise
from advnoise.models import loading
from advnoise.ui.server import downloads, tasks
from advnoise.ui.server.clients import Client
from advnoise.ui.server.site import Site
from advnoise.ui.server.worker import Worker
from benchmarks.hub import stalling_hub
from tests.support import CAT, RESNET18


def test_a_stalled_download_counts_bytes_holds_up_nobody_and_is_given_up(
    tiny, tmp_path, monkeypatch
):
    site = Site(menu=None, storage=None, worker=Worker())
    monkeypatch.setattr(loading, "_load", loading._load.__wrapped__)  # other tests have loaded it
    with stalling_hub() as hub:
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", hub)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        stalled = site.watch(tasks.ranking(CAT, RESNET18), Client(), [RESNET18])
        assert any(re.match(r"Downloading ResNet-18: 1\d\.\d of 30\.0 MB", w) for _, w in stalled)

        other = site.watch(tasks.ranking(CAT, tiny), Client(), [tiny])
        (ranked,) = [event for events, _ in other for event in events]
        assert ranked[0] == advnoise.classify(CAT, tiny)[0].index

        monkeypatch.setattr(downloads, "STALL_SECONDS", 0)
        with pytest.raises(advnoise.InputError, match="Gave up waiting for ResNet-18"):
            list(stalled)
    # The transfer went on, and what it brought is no model.
    monkeypatch.setattr(downloads, "STALL_SECONDS", 30)
    with pytest.raises(advnoise.InputError, match="could not be downloaded"):
        list(site.watch(tasks.ranking(CAT, RESNET18), Client(), [RESNET18]))
