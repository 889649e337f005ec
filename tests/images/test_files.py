"""Files are written whole, and only one of two writers gets a name that must be free."""

import errno
import os
from pathlib import Path

import pytest

from advnoise import InputError
from advnoise.images.files import NameTaken, as_path, whole_file


def unsupported(*arguments):
    raise OSError(errno.EPERM, "Operation not permitted")


@pytest.mark.parametrize("link", [os.link, unsupported])
def test_the_second_writer_is_refused(link, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", link)
    path = tmp_path / "out"
    with pytest.raises(NameTaken), whole_file(path, overwrite=False) as slow:
        slow.write(b"second")
        with whole_file(path, overwrite=False) as quick:
            quick.write(b"first")
            assert not path.exists()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"first"]
    with whole_file(path) as file:
        file.write(b"third")
    assert path.read_bytes() == b"third"


def test_a_failure_without_hard_links_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", unsupported)
    for name in ("replace", "rename"):
        monkeypatch.setattr(Path, name, unsupported)
    with pytest.raises(InputError, match="Cannot write"), whole_file(tmp_path / "out", False):
        pass
    assert not list(tmp_path.iterdir())


def test_a_tilde_is_the_home_folder_only_as_a_folder():
    assert as_path("~/a.png") == Path.home() / "a.png"
    assert as_path("~draft.png") == Path("~draft.png")
