"""The whole suite runs on two workers of one thread each, and named tests in one process."""

import gc
import os

import pytest

os.environ["OMP_NUM_THREADS"] = "1"  # before torch is imported; servers inherit it


def pytest_xdist_auto_num_workers(config):
    return 0 if config.args_source == pytest.Config.ArgsSource.ARGS else 2


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays, and the collector would look through all of it again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_unconfigure():
    gc.unfreeze()  # or nanobind reports what is frozen as leaked


def pytest_collection_modifyitems(items):
    """The app's long files first, so that short ones even out the end."""
    items.sort(key=lambda item: item.path.parent.name != "ui")
