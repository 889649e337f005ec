"""Who is asking, as far as a server without logins can tell."""

import contextlib
import ipaddress
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Client:
    """The line and the disk are shared out between networks, then between a network's sessions.

    A script can make up sessions, and a whole classroom can have one address: so both count.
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
