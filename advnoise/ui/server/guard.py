"""Limits requests: by itself Gradio reads bodies of any size, and fetches any URL it is given."""

import json
import re

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from advnoise.images.limits import MAX_BYTES
from advnoise.ui.server import uploads
from advnoise.ui.server.request import UPLOAD_IT
from advnoise.ui.server.storage import Storage

MAX_JSON_BYTES = 100_000
TOO_LARGE = f"The photo is over the limit of {MAX_BYTES // 10**6} MB."
_ROUTES_IN_USE = re.compile(
    r"info|openapi\.json|app_id|startup-events|theme\.css|upload|cancel|reset|component_server"
    r"|(queue|heartbeat|run|api|call)/.+"
)


class Guard:
    """ASGI middleware. A file that a request names must be in the server's own folder."""

    def __init__(self, app: ASGIApp, storage: Storage) -> None:
        self._app, self._storage = app, storage

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        _, is_api, route = scope["path"].rstrip("/").partition("/gradio_api/")
        answer = self._app
        try:
            if is_api:
                self._check_route(route)
            if route == "upload":
                request = _limited(scope, receive, MAX_BYTES + MAX_JSON_BYTES, TOO_LARGE)
                answer = JSONResponse(await uploads.receive(request, self._storage))
            else:
                too_large = f"The request is over the limit of {MAX_JSON_BYTES // 1000} kB."
                body = await _limited(scope, receive, MAX_JSON_BYTES, too_large).body()
                self._check_body(body, route)
                receive = _replaying(body, receive)
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code)
        except ClientDisconnect:
            return None
        return await answer(scope, receive, send)

    def _check_route(self, route: str) -> None:
        if route.startswith("file="):
            if not self._storage.holds(route.removeprefix("file=")):
                raise HTTPException(403, "File not allowed.")
        elif not _ROUTES_IN_USE.fullmatch(route):
            raise HTTPException(403, "This app does not offer that.")

    def _check_body(self, body: bytes, route: str) -> None:
        objects: list[dict[str, object]] = []
        try:
            json.loads(body or b"{}", object_hook=objects.append)
        except (ValueError, RecursionError):
            raise HTTPException(400, "The request is not JSON.") from None
        if all(self._storage.holds(found["path"]) for found in objects if "path" in found):
            return
        if route != "queue/join":
            raise HTTPException(403, UPLOAD_IT)
        # Gradio's Python client shows a message only for validation errors.
        cause = {"__type__": "validate", "is_valid": False, "parameter_name": "photo"}
        raise HTTPException(422, [cause | {"message": UPLOAD_IT}])  # type: ignore[arg-type]


def _limited(scope: Scope, receive: Receive, limit: int, refusal: str) -> Request:
    """The request with a size limit. Bytes are counted, since a chunked body declares no length."""
    count = 0

    async def counting() -> Message:
        nonlocal count
        message = await receive()
        count += len(message.get("body", b""))
        if count > limit:
            raise HTTPException(413, refusal)
        return message

    request = Request(scope, counting)
    if int(request.headers.get("content-length", 0)) > limit:
        raise HTTPException(413, refusal)
    return request


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
