"""Per-visitor file access for the demo: each file belongs to the browser cookie that made it."""

import contextlib
import hashlib
import json
import os
import secrets
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE = "swara_visitor"
MAX_UPLOAD_BYTES = 25 * 2**20
_MAX_OTHER_BYTES = 200_000
_MAX_STORED_BYTES = 2 * 2**30
_OWNER = ".owner-"  # Begins the name of an empty file that marks a folder as a visitor's.


def scratch_folder() -> Path:
    """Return the folder that holds every upload, and every file that the page offers."""
    return Path(os.environ["GRADIO_TEMP_DIR"])


def private_folder() -> Path:
    """Return the folder beside that, whose files expire alike and are never served."""
    return scratch_folder().with_name("private")


def claim(path: Path, visitor: str | None) -> None:
    """Make a visitor an owner of the folder that holds `path`.

    A browser that refuses cookies is no visitor. Its files are kept private by their random addresses alone.
    """
    folder = _folder_of(path)
    if visitor and folder:
        with contextlib.suppress(FileNotFoundError):
            _owner_mark(folder, visitor).touch()


def may_read(path: Path, visitor: str | None) -> bool:
    """Tell whether `path` is in the scratch folder, and is either this visitor's or nobody's."""
    folder = _folder_of(path)
    if folder is None:
        return False
    return not any(folder.glob(f"{_OWNER}*")) or bool(visitor and _owner_mark(folder, visitor).exists())


def _owner_mark(folder: Path, visitor: str) -> Path:
    return folder / f"{_OWNER}{hashlib.sha256(visitor.encode()).hexdigest()[:32]}"


class PrivateFiles:
    """Middleware that names each browser with a cookie, keeps its files from the others, and limits its uploads."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = Request(scope)
        visitor = request.cookies.get(COOKIE)
        is_upload = scope["path"].rstrip("/").endswith("/upload")

        async def send_and_record(message: Message) -> None:
            if message["type"] == "http.response.start" and not visitor and scope["path"] == "/":
                MutableHeaders(scope=message).append("Set-Cookie", _new_cookie(request))
            if is_upload and message.get("body", b"").startswith(b"["):  # Gradio lists the files that it stored.
                for path in json.loads(message["body"]):
                    claim(Path(path), visitor)
            await send(message)

        refusal = _refusal(request, visitor, is_upload)
        if refusal:
            await refusal(scope, receive, send)
        else:
            await self.app(scope, receive, send_and_record)


def _new_cookie(request: Request) -> str:
    """Return a cookie that names a new visitor. On Spaces it has to work in another site's frame."""
    is_secure = request.headers.get("x-forwarded-proto", request.scope["scheme"]) == "https"
    rules = "SameSite=None; Secure; Partitioned" if is_secure else "SameSite=Lax"
    return f"{COOKIE}={secrets.token_urlsafe(24)}; Path=/; HttpOnly; {rules}"


def _refusal(request: Request, visitor: str | None, is_upload: bool) -> PlainTextResponse | None:
    """Return the answer to a request that may not go on, or None if it may."""
    route = request.scope["path"].replace("/file/", "/file=", 1)  # Gradio serves files under both.
    _, asks_for_file, path = route.partition("/file=")
    if asks_for_file and not may_read(Path(path), visitor):
        return PlainTextResponse("This file is not yours.", 403)
    if "transfer-encoding" in request.headers:
        return PlainTextResponse("The request must say how long it is.", 411)
    max_bytes = MAX_UPLOAD_BYTES + _MAX_OTHER_BYTES if is_upload else _MAX_OTHER_BYTES
    if int(request.headers.get("content-length", 0)) > max_bytes:
        return PlainTextResponse(f"The demo takes uploads of up to {MAX_UPLOAD_BYTES // 2**20} MB.", 413)
    if is_upload and _stored_bytes() > _MAX_STORED_BYTES:
        return PlainTextResponse("The demo is full. Try again later.", 503)
    return None


def _folder_of(path: Path) -> Path | None:
    """Return the folder in the scratch folder that holds `path`, or None if it lies elsewhere."""
    try:
        return scratch_folder() / path.resolve().relative_to(scratch_folder().resolve()).parts[0]
    except (ValueError, IndexError, OSError):
        return None


def _stored_bytes() -> int:
    try:
        return sum(path.stat().st_size for path in scratch_folder().glob("*/*"))
    except OSError:  # A sweep is under way.
        return 0
