"""The recipes of docs/tensors.md, as they stand there, on the real models."""

import re

import pytest

from tests.support import ASSETS

PAGE = (ASSETS.parent / "docs" / "tensors.md").read_text("utf-8")
_, START, DETECTOR, EMBEDDING = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def names(monkeypatch):
    monkeypatch.chdir(ASSETS.parent)
    exec(START, found := {})
    return found


def test_detr_misses_the_cat(names):
    exec(DETECTOR, names)
    assert names["before"] > 0.9 and names["after"] < 0.05
    assert (names["hidden"].inputs - names["cat"]).abs().max() < 4.001 / 255


def test_dinov2_takes_the_cat_for_the_coffee(names):
    exec(EMBEDDING, names)
    assert names["before"] < 0.2 and names["after"] > 0.8
    assert (names["matched"].inputs - names["cat"]).abs().max() < 4.001 / 255
