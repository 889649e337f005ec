"""A button that starts a job, and the HTML that grows as its results arrive."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from advnoise.errors import InputError
from advnoise.ui.render import markup
from advnoise.ui.server.site import Site, Visitor


def growing(
    site: Site,
    visitor: Visitor,
    start: Callable[[], Iterator[Any]],
    draw: Callable[[list[Any]], str],
    outdated: Callable[[], bool],
) -> Iterator[str]:
    """Draw the events so far. Stop keeps them; a change of what they are about clears them."""
    stops, found, drawn = visitor.stops, [], ""
    try:
        with closing(site.worker.watch(start())) as ticks:
            for events, ahead in ticks:
                if new := [event for event in events if event is not None]:
                    found += new
                    drawn = draw(found)
                if outdated() or visitor.stops != stops:
                    break
                yield markup.busy(ahead, "Working…") + drawn
    except InputError as error:
        drawn = markup.notice(str(error), "bad") + drawn
    yield "" if outdated() else drawn
