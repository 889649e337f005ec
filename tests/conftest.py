import pytest

from benchmarks.server import serving
from tests.support import RESNET18


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--model", RESNET18) as running:
        yield running
    assert not list(running.files.glob("advnoise-*")), "the server left files behind"
    assert "Traceback" not in running.log.read_text()
