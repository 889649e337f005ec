"""The objects that all visitors share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from advnoise.ui.server.clients import Client
from advnoise.ui.server.decoding import Decoders
from advnoise.ui.server.downloads import Downloads
from advnoise.ui.server.menu import Menu, MenuModel
from advnoise.ui.server.request import EXAMPLES_BY_SOURCE
from advnoise.ui.server.storage import Storage
from advnoise.ui.server.worker import Ticks, Worker


@dataclass(frozen=True)
class Site:
    menu: Menu
    storage: Storage
    worker: Worker
    black_box_worker: Worker | None = None
    """Runs the jobs that query a black box, so that a call which hangs blocks no other model."""
    decoders: Decoders = field(default_factory=Decoders)
    downloads: Downloads = field(default_factory=Downloads)

    def find_photo(self, source: object) -> Path | None:
        """The path of an example or upload, or None if it is gone. An upload is decoded first.

        Decoding happens on the caller's thread, so it does not hold up the worker.
        """
        if not (isinstance(source, str) and self.storage.holds(source)):
            return EXAMPLES_BY_SOURCE.get(str(source))
        if not Path(source).is_file():
            return None
        self.decoders.decode(Path(source))
        return Path(source)

    def watch(self, events: Iterator[Any], client: Client, models: Sequence[MenuModel]) -> Ticks:
        """Have the worker run a task, once the models that it needs are there."""
        worker = self.worker
        if self.black_box_worker and any(map(self.menu.is_black_box, models)):
            worker = self.black_box_worker
        return worker.watch(events, client, self.downloads.start(models))
