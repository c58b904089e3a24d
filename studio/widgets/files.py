"""Files that the page offers to the browser. They lie in Gradio's folder, because it may not read the workspace."""

import os
import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import gradio as gr
from gradio.context import LocalContext

from engine.audio.io.encode import write_audio, write_speech
from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.upkeep.sweeping import PAGE_FILES_LIFE_S
from studio import visitors

KEPT_UPLOADS_S = 7 * 24 * 3600  # Since the studio last used one that a form still holds.

_copies: dict[tuple[Path, int, int], Path] = {}


def new_folder() -> Path:
    """Return an empty folder, with a name that cannot be guessed, for a file that the page will offer."""
    folder = visitors.scratch_folder() / secrets.token_hex(16)
    folder.mkdir(parents=True)
    visitors.claim(folder, current_visitor())
    return folder


def offered_copy(path: Path) -> Path:
    """Copy a file of the workspace to where the browser may fetch it."""
    return Path(shutil.copy(path, new_folder()))


def offered_once(path: Path) -> Path:
    """Return an offered copy of a file that may be large. It is copied again only if it has changed, or expired."""
    status = path.stat()
    key = (path, status.st_size, status.st_mtime_ns)
    if key not in _copies or not _copies[key].exists():
        for stale in [other for other in _copies if other[0] == path]:
            withdraw(_copies.pop(stale))
        _copies[key] = offered_copy(path)
    return _copies[key]


def withdraw(path: str | Path | None) -> None:
    """Delete a file that the page has offered, so that its link serves it no more."""
    if (
        path
        and Path(path).parent.parent == visitors.scratch_folder()
        and visitors.may_read(Path(path), current_visitor())
    ):
        shutil.rmtree(Path(path).parent, ignore_errors=True)


def audio_file(name: str, pieces: Iterable[Samples]) -> str:
    """Write a recording for a player. Players are given files, because Gradio would change the level of samples."""
    path = new_folder() / f"{name}.wav"
    write_audio(path, pieces)
    return str(path)


def speech_file(name: str, pieces: Iterable[Samples]) -> str:
    """Write synthetic speech for a player, in a file that is tagged as such."""
    path = new_folder() / f"{name}.wav"
    write_speech(path, pieces)
    return str(path)


def address_of(path: Path) -> str:
    """Return where the browser finds a file in a folder from `new_folder`."""
    return f"gradio_api/file={quote(path.as_posix())}"


def uploaded_paths(upload: list[str] | str | None) -> list[Path]:
    """Return the files of an upload widget, which gives one name, a list of names or nothing."""
    if isinstance(upload, str):
        return [Path(upload)]
    return [Path(name) for name in upload or []]


def checked_upload(path: str) -> Path:
    """Return an upload that the browser names and means to keep, or refuse one that has expired or is another's."""
    upload = Path(path)
    if not visitors.may_read(upload, current_visitor()) or not upload.is_file():
        raise SwaraError(f"{upload.name} has expired. Add it again.")
    if visitors.private_folder().parent.name.startswith("studio"):
        with suppress(OSError):  # A folder expires by its time.
            os.utime(upload.parent, (time.time() + KEPT_UPLOADS_S - PAGE_FILES_LIFE_S["studio"],) * 2)
    return upload


def current_request() -> gr.Request | None:
    """Return the request of the event that is being handled. Gradio does not document `LocalContext`."""
    return LocalContext.request.get(None)


def current_visitor() -> str | None:
    """Return the demo's name for the browser whose event is being handled."""
    request = current_request()
    return dict(request.cookies).get(visitors.COOKIE) if request else None
