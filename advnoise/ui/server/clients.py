"""Identifies a visitor without a login, by IP address and session."""

import contextlib
import ipaddress
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Client:
    """Queue and disk quotas are divided between networks, then between a network's sessions.

    Neither is enough alone: a script can invent sessions, and a classroom can share one address.
    """

    network: str = ""
    session: str = ""

    @classmethod
    def of(cls, request: Any, session: str | None) -> Self:
        """From Starlette's request or Gradio's."""
        network = request.client.host if request.client else ""
        with contextlib.suppress(ValueError):
            address = ipaddress.IPv6Address(network)  # a household has a whole /64 of these
            network = str(address.ipv4_mapped or ipaddress.ip_network((address, 64), strict=False))
        return cls(network, session or "")
