"""Closes what Gradio leaves open: it would fetch or relay any address that a visitor names."""

import json
import os
import re
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 100 * 2**20
"""What Gradio calls 100 MB. The photo reader applies the exact limit."""
MAX_JSON_BYTES = 100_000
_ROUTES_IN_USE = re.compile(
    r"(info|openapi\.json|app_id|startup-events|theme\.css|upload|upload_progress|cancel|reset"
    r"|(queue|heartbeat|run|api|call)/.+)/?"
)


class Guard:
    """ASGI middleware. A file that a request names must be in the server's own folder."""

    def __init__(self, app: ASGIApp, folder: Path) -> None:
        self._app, self._folder = app, folder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or "/gradio_api/" not in scope["path"]:
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        route = scope["path"].split("/gradio_api/", 1)[1]
        refusal = self._refusal(route, request)
        if not refusal and request.method == "POST" and route.rstrip("/") != "upload":
            body = await _read_up_to(request, MAX_JSON_BYTES)
            refusal = self._refusal_of_body(body)
            receive = _replaying(body, receive)
        if refusal:
            return await JSONResponse({"detail": refusal}, 403)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _refusal(self, route: str, request: Request) -> str | None:
        if route.startswith("file="):
            return None if self._is_ours(route.removeprefix("file=")) else "File not allowed."
        if not _ROUTES_IN_USE.fullmatch(route):
            return "This app does not offer that."
        if route.rstrip("/") == "upload":
            length = int(request.headers.get("content-length", 0))
            if length > MAX_UPLOAD_BYTES + MAX_JSON_BYTES:
                return "The upload is over the limit of 100 MB."
        return None

    def _refusal_of_body(self, body: bytes) -> str | None:
        if len(body) > MAX_JSON_BYTES:
            return "The request is too large."
        objects: list[dict[str, object]] = []
        try:
            json.loads(body or b"{}", object_hook=objects.append)
        except (ValueError, RecursionError):
            return "The request is not JSON."
        if all(self._is_ours(found["path"]) for found in objects if "path" in found):
            return None
        return "Upload the photo itself: this server opens no addresses and no other files."

    def _is_ours(self, path: object) -> bool:
        return isinstance(path, str) and Path(os.path.normpath(path)).is_relative_to(self._folder)


async def _read_up_to(request: Request, limit: int) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            break
    return body


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
