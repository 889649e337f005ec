"""A round-robin job queue: over networks, then over a network's sessions, then over their jobs."""

import itertools
from collections import Counter
from collections.abc import Hashable

from advnoise.errors import InputError
from advnoise.ui.server.clients import Client

MAX_JOBS = 24
MAX_JOBS_OF_A_SESSION = 6
MAX_STARTED = (5, 4, 2)
"""Started jobs in total, per network and per session. Few, as each holds a photo and a model."""


class Entry:
    def __init__(self, client: Client, ready: bool = True) -> None:
        self.client, self.ready, self.started = client, ready, False

    @property
    def owners(self) -> tuple[Hashable, ...]:
        """The groups that this job counts towards: the server, its network, its session, itself."""
        return None, self.client.network, self.client, self


class FairQueue[E: Entry]:
    def __init__(self) -> None:
        self._entries: list[E] = []
        self._current: E | None = None
        self._clock = itertools.count()
        self._since: dict[Hashable, int] = {}
        """When each owner joined the queue, or last finished a full turn."""
        self._used: dict[Hashable, float] = {}
        """The fraction of a turn that each owner has used on jobs that ended early."""

    def add(self, entry: E) -> E | None:
        """If the queue overflows, evict and return the newest waiting job of its heaviest user."""
        if sum(other.client == entry.client for other in self._entries) >= MAX_JOBS_OF_A_SESSION:
            raise InputError(
                f"You already have {MAX_JOBS_OF_A_SESSION} jobs on this server, which is one "
                "visitor's share. Wait for one to end."
            )
        self._entries.append(entry)
        self._since = dict.fromkeys(entry.owners, next(self._clock)) | self._since
        if len(self._entries) <= MAX_JOBS:
            return None
        held = Counter(owner for other in self._entries for owner in other.owners)
        refused = max(
            (other for other in reversed(self._entries) if not other.started),
            key=lambda other: (*(held[owner] for owner in other.owners), not other.ready),
        )
        self.remove(refused)
        return refused

    def remove(self, entry: E) -> None:
        self._entries = [other for other in self._entries if other is not entry]
        self._since = {o: self._since[o] for other in self._entries for o in other.owners}
        self._used = {o: used for o, used in self._used.items() if o in self._since}

    def start_turn(self) -> E | None:
        started = Counter(o for entry in self._entries if entry.started for o in entry.owners)
        for entry in self._in_order():
            room = (started[o] < most for o, most in zip(entry.owners, MAX_STARTED, strict=False))
            if entry.started or all(room):
                entry.started, self._current = True, entry
                return entry
        return None

    def end_turn(self, entry: E, share: float = 1) -> None:
        """Charge only the `share` of the turn that was used, or long jobs would get most time."""
        self._current = None
        for owner in entry.owners:
            whole, self._used[owner] = divmod(self._used.get(owner, 0) + min(share, 1), 1)
            if whole:
                self._since[owner] = next(self._clock)

    def ahead_of(self, entry: E) -> int:
        order = sorted(self._in_order(), key=lambda other: other is not self._current)
        return order.index(entry) if entry in order else 0

    def _in_order(self) -> list[E]:
        ready = (entry for entry in self._entries if entry.ready)
        return sorted(ready, key=lambda entry: [self._since[owner] for owner in entry.owners])
