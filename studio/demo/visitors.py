"""The demo's files: each belongs to the browser that made it, and expires."""

import contextlib
import json
import os
import secrets
import shutil
import time
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE = "swara_visitor"
LIFE_S = 3600
MAX_UPLOAD_BYTES = 25 * 2**20
_MAX_OTHER_BYTES = 200_000
_MAX_STORED_BYTES = 2 * 2**30
_SWEEP_EVERY_S = 60

_owners: dict[str, set[str]] = {}  # By folder, in Gradio's own.


def scratch_folder() -> Path:
    return Path(os.environ["GRADIO_TEMP_DIR"])


def claim(path: Path, visitor: str | None) -> None:
    """A browser that refuses cookies is no visitor. Its files are kept private by their random addresses alone."""
    if visitor and (folder := _folder_of(path)):
        _owners.setdefault(folder, set()).add(visitor)


def may_read(path: Path, visitor: str | None) -> bool:
    folder = _folder_of(path)
    return folder is not None and visitor in _owners.get(folder, {visitor})


def sweep() -> None:
    for path in scratch_folder().iterdir():
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > LIFE_S:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
                _owners.pop(path.name, None)


def sweep_for_ever() -> None:
    while True:
        time.sleep(_SWEEP_EVERY_S)
        sweep()


def _folder_of(path: Path) -> str | None:
    try:
        return path.resolve().relative_to(scratch_folder().resolve()).parts[0]
    except (ValueError, IndexError, OSError):
        return None


def _stored_bytes() -> int:
    with contextlib.suppress(OSError):
        return sum(path.stat().st_size for path in scratch_folder().glob("*/*"))
    return 0  # A sweep is under way.


class PrivateFiles:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = Request(scope)
        visitor, is_upload = request.cookies.get(COOKIE), scope["path"].rstrip("/").endswith("/upload")

        async def watched(message: Message) -> None:
            if message["type"] == "http.response.start" and not visitor and scope["path"] == "/":
                # On Spaces the page is in another site's frame.
                is_secure = request.headers.get("x-forwarded-proto", scope["scheme"]) == "https"
                rules = "SameSite=None; Secure; Partitioned" if is_secure else "SameSite=Lax"
                cookie = f"{COOKIE}={secrets.token_urlsafe(24)}; Path=/; HttpOnly; {rules}"
                MutableHeaders(scope=message).append("Set-Cookie", cookie)
            if is_upload and message.get("body", b"").startswith(b"["):
                for path in json.loads(message["body"]):
                    claim(Path(path), visitor)
            await send(message)

        refusal = self._refusal(request, visitor, is_upload)
        await (refusal(scope, receive, send) if refusal else self.app(scope, receive, watched))

    def _refusal(self, request: Request, visitor: str | None, is_upload: bool) -> PlainTextResponse | None:
        _, is_file, path = request.scope["path"].replace("/file/", "/file=", 1).partition("/file=")
        if is_file and not may_read(Path(path), visitor):
            return PlainTextResponse("This file is not yours.", 403)
        limit = MAX_UPLOAD_BYTES + _MAX_OTHER_BYTES if is_upload else _MAX_OTHER_BYTES
        if "transfer-encoding" in request.headers:
            return PlainTextResponse("The request must say how long it is.", 411)
        if int(request.headers.get("content-length", 0)) > limit:
            return PlainTextResponse(f"The demo takes uploads of up to {MAX_UPLOAD_BYTES >> 20} MB.", 413)
        if is_upload and _stored_bytes() > _MAX_STORED_BYTES:
            return PlainTextResponse("The demo is full. Try again later.", 503)
        return None
