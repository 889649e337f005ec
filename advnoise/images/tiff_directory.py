"""The list of the tags of a TIFF or of EXIF, without their values: one tag may have millions."""

import io
import struct
from typing import NamedTuple

from PIL import TiffImagePlugin

from advnoise.images import limits

Tags = TiffImagePlugin.ImageFileDirectory_v2

_VALUE_BYTES = {3: 2, 8: 2, 4: 4, 9: 4, 11: 4, 13: 4, 5: 8, 10: 8, 12: 8, 16: 8, 17: 8, 18: 8}


class Entry(NamedTuple):
    tag: int
    kind: int
    values: int
    field: int
    """The values themselves if they fit, else their offset."""

    @property
    def size(self) -> int:
        return self.values * _VALUE_BYTES.get(self.kind, 1)


class Directory:
    """That of the first picture."""

    def __init__(self, data: bytes) -> None:
        order, big = "<" if data.startswith(b"II") else ">", 43 in data[2:4]
        self._data, self._field_size = data, 8 if big else 4
        self._header = data[: 2 * self._field_size]
        self._count = struct.Struct(order + ("Q" if big else "H"))
        self._entry = struct.Struct(order + ("HHQQ" if big else "HHLL"))
        self._start = Tags(self._header).next
        first = self._start + self._count.size
        if first > len(data):
            raise limits.Damaged
        (count,) = self._count.unpack_from(data, self._start)
        limits.check_count(count, "tags")
        if (end := first + count * self._entry.size) > len(data):
            raise limits.Damaged
        self.entries: dict[int, Entry] = {}
        for fields in self._entry.iter_unpack(data[first:end]):
            self.entries.setdefault(fields[0], Entry(*fields))

    def holds(self, entry: Entry) -> bool:
        """Whether the entry's values lie within the file."""
        return entry.size <= self._field_size or entry.field + entry.size <= len(self._data)

    def tags(self, wanted: set[int]) -> Tags:
        file, tags = io.BytesIO(self.file_with(wanted)), Tags(self._header)
        file.seek(self._start)
        tags.load(file)
        return tags

    def file_with(self, wanted: set[int]) -> bytes:
        """The same file with these tags alone, and no further pictures."""
        kept = [self._entry.pack(*self.entries[tag]) for tag in sorted(wanted & set(self.entries))]
        directory = b"".join([self._count.pack(len(kept)), *kept, bytes(self._field_size)])
        view = memoryview(self._data)
        return b"".join([view[: self._start], directory, view[self._start + len(directory) :]])
