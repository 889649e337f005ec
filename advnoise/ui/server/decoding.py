"""Reading what visitors upload."""

import threading
from pathlib import Path

from advnoise.images.photo import Loaded, read_photo

_decoding = threading.Semaphore(2)  # a large photo takes a gigabyte while it is open


def read_upload(path: Path) -> Loaded:
    with _decoding:
        return read_photo(path)
