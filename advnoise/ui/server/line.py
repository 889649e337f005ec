"""Whose turn it is. Turns go round the networks, within one round its sessions, then their jobs."""

import itertools
from collections import Counter
from collections.abc import Hashable

from advnoise.errors import InputError
from advnoise.ui.server.clients import Client

MAX_JOBS = 24
MAX_JOBS_OF_A_SESSION = 6
MAX_STARTED = (5, 4, 2)
"""In all, of a network and of a session. A paused job holds its photo and model, so few may."""


class Place:
    def __init__(self, client: Client, ready: bool = True) -> None:
        self.client, self.ready, self.started = client, ready, False

    @property
    def owners(self) -> tuple[Hashable, ...]:
        """From the widest to the narrowest."""
        return None, self.client.network, self.client, self


class Line[P: Place]:
    def __init__(self) -> None:
        self._places: list[P] = []
        self._current: P | None = None
        self._clock = itertools.count()
        self._since: dict[Hashable, int] = {}
        """When each owner came, or last had a whole turn."""
        self._used: dict[Hashable, float] = {}
        """The part of its next turn that an owner has had, in jobs that ended early."""

    def join(self, place: P) -> P | None:
        """In a full line whoever has the most loses their newest place, which is returned."""
        if sum(other.client == place.client for other in self._places) >= MAX_JOBS_OF_A_SESSION:
            raise InputError(
                f"You already have {MAX_JOBS_OF_A_SESSION} jobs on this server, which is one "
                "visitor's share. Wait for one to end."
            )
        self._places.append(place)
        self._since = dict.fromkeys(place.owners, next(self._clock)) | self._since
        if len(self._places) <= MAX_JOBS:
            return None
        held = Counter(owner for other in self._places for owner in other.owners)
        refused = max(
            (other for other in reversed(self._places) if not other.started),
            key=lambda other: (*(held[owner] for owner in other.owners), not other.ready),
        )
        self.leave(refused)
        return refused

    def leave(self, place: P) -> None:
        self._places = [other for other in self._places if other is not place]
        self._since = {o: self._since[o] for other in self._places for o in other.owners}
        self._used = {o: used for o, used in self._used.items() if o in self._since}

    def call_next(self) -> P | None:
        started = Counter(o for place in self._places if place.started for o in place.owners)
        for place in self._in_order():
            room = (started[o] < most for o, most in zip(place.owners, MAX_STARTED, strict=False))
            if place.started or all(room):
                place.started, self._current = True, place
                return place
        return None

    def end_turn(self, place: P, share: float = 1) -> None:
        """Only the `share` of a turn that was used counts, or long jobs would get the most time."""
        self._current = None
        for owner in place.owners:
            whole, self._used[owner] = divmod(self._used.get(owner, 0) + min(share, 1), 1)
            if whole:
                self._since[owner] = next(self._clock)

    def ahead_of(self, place: P) -> int:
        order = sorted(self._in_order(), key=lambda other: other is not self._current)
        return order.index(place) if place in order else 0

    def _in_order(self) -> list[P]:
        ready = (place for place in self._places if place.ready)
        return sorted(ready, key=lambda place: [self._since[owner] for owner in place.owners])
