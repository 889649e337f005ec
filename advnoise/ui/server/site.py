"""What all visitors share, and what each has for themselves."""

from dataclasses import dataclass, field
from pathlib import Path

from advnoise.images.examples import FIRST_EXAMPLE
from advnoise.reports.records import Report
from advnoise.ui.server.menu import Menu
from advnoise.ui.server.request import Request
from advnoise.ui.server.storage import Storage
from advnoise.ui.server.worker import Worker


@dataclass(frozen=True)
class Site:
    menu: Menu
    storage: Storage
    worker: Worker


@dataclass(frozen=True)
class Run:
    """A finished run. Its pictures are files in `folder`."""

    request: Request
    report: Report
    folder: Path


@dataclass
class Visitor:
    """Held in a gr.State, which outlives its tab: so it holds paths, never pictures."""

    photo: Path = FIRST_EXAMPLE
    photos: int = 0
    """Counts the photos chosen, so that the page hears of each."""
    thumbnail: tuple[Path, Path] | None = None
    """A photo and its preview."""
    targeted: bool = True
    request: int = 0
    """The number of the newest request for a run. A run with an older one gives way."""
    scene: int = 0
    """Counts changes of photo, model and goal, which end a comparison."""
    stops: int = 0
    run: Run | None = None
    """What is on screen."""
    past: list[tuple[int, Run]] = field(default_factory=list)
