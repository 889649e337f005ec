"""Uploads are decoded in a child process, which may fail without harm to the server."""

import shutil
import threading

import psutil
import pytest
from PIL import Image

from advnoise import InputError
from advnoise.images import decoded
from advnoise.images.photo import read_photo
from advnoise.ui.server import decoding
from benchmarks.heavy_files import many_scans
from tests.support import CAT


def children():
    return [child for child in psutil.Process().children() if "-P" in child.cmdline()]


@pytest.fixture
def decoders(tmp_path):
    """Whatever a test does to them, they read the next photo, and leave no process."""
    before = children()
    with (decoders := decoding.Decoders()):
        yield decoders
        shutil.copy(CAT, path := tmp_path / "next.png")
        decoders.decode(path)
        assert decoded.read(path).picture.tobytes() == read_photo(CAT).picture.tobytes()
    assert children() == before


def test_the_server_gets_what_the_library_reads_and_decodes_it_once(decoders, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(CAT).save(path := tmp_path / "моё фото.jpg", exif=exif)
    expected = read_photo(path)
    decoders.decode(path)
    path.write_text("not looked at again")
    decoders.decode(path)
    found = decoded.read(path)
    assert found.picture.tobytes() == expected.picture.tobytes()
    assert found.unconverted.tobytes() == expected.unconverted.tobytes()


def test_a_file_that_takes_too_long_is_refused_once_and_for_all(decoders, tmp_path, monkeypatch):
    path = many_scans(tmp_path / "slow.jpg", side=4000, repeats=4000)
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "MOST_SECONDS", 1)
        with pytest.raises(InputError, match=r'"slow\.jpg" takes over 1 s'):
            decoders.decode(path)
    with pytest.raises(InputError, match="takes over 1 s"):
        decoders.decode(path)


def test_a_crash_costs_only_that_upload(decoders, tmp_path):
    path = many_scans(tmp_path / "slow.jpg", side=4000, repeats=4000)
    threading.Timer(0.5, children()[-1].kill).start()
    with pytest.raises(InputError, match="made the decoder crash"):
        decoders.decode(path)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces the cap")
def test_a_file_that_takes_too_much_memory_is_refused(decoders, tmp_path, monkeypatch):
    Image.new("1", (10_000, 10_000)).save(path := tmp_path / "vast.png")
    monkeypatch.setattr(decoding, "MAX_MEMORY_BYTES", 400 * 10**6)
    with (small := decoding.Decoders()), pytest.raises(InputError, match="memory"):
        small.decode(path)
