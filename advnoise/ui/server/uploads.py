"""The upload route. It replaces Gradio's, which does not record whose quota a file uses."""

import os
import re
import shutil
from pathlib import Path, PureWindowsPath

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request

from advnoise.ui.server.clients import Client
from advnoise.ui.server.storage import Storage

MAX_FILES = 4
NAME_BYTES = 100 if os.name == "nt" else 200
"""File names are limited to 255 bytes, and on Windows whole paths to 260 characters."""
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)


async def receive(request: Request, storage: Storage) -> list[str]:
    """Store the form's files, and return their paths as Gradio's clients expect."""
    client = Client.of(request, request.query_params.get("session"))
    async with request.form(max_files=MAX_FILES, max_fields=MAX_FILES) as form:
        files = [part for part in form.getlist("files") if isinstance(part, UploadFile)]
        return [str(await run_in_threadpool(_store, file, storage, client)) for file in files]


def _store(upload: UploadFile, storage: Storage, client: Client) -> Path:
    path = storage.new_folder(client) / file_name(upload.filename or "")
    with path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    storage.sweep_soon()
    return path


def file_name(sent: str) -> str:
    """The uploaded file's name, made valid on Linux, macOS and Windows."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", sent)
    name = PureWindowsPath(name).name.encode(errors="ignore")[-NAME_BYTES:].decode(errors="ignore")
    name = name.strip(". ") or "photo"
    return f"_{name}" if _DEVICE.fullmatch(name) else name
