"""Reads the studio's flags and serves the page."""

import argparse
import contextlib
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.middleware import Middleware

from engine.errors import SwaraError
from engine.runtime.startup import set_up_console, start_and_exit_quickly
from engine.storage.workspace import workspace_root
from studio.demo import visitors
from studio.server.guard import SameSiteOnly, is_loopback

if TYPE_CHECKING:
    import gradio as gr

_MAX_UPLOAD = "4gb"
_MAX_QUEUED = 64
_MAX_QUEUED_IN_DEMO = 24
_MAX_VISITORS = 200
_FILE_LIFE_S = 24 * 3600


def main(argv: Sequence[str] | None = None) -> int:
    """Serve the studio until it is stopped, and return the exit status."""
    set_up_console()
    start_and_exit_quickly()
    arguments = _read_flags(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Uploads are people's voices, so they live in a private folder that goes when the studio stops.
    with tempfile.TemporaryDirectory(prefix="swara-", ignore_cleanup_errors=True) as scratch:
        files = Path(scratch) / "files"
        files.mkdir()
        os.environ.update(GRADIO_TEMP_DIR=str(files), GRADIO_ANALYTICS_ENABLED="False")
        if arguments.demo:
            _hide_the_owner(Path(scratch) / "empty")
        try:
            _serve(arguments.host, arguments.port, arguments.auth, arguments.demo)
        except OSError as error:
            where = f"{arguments.host}, port {arguments.port or '7860 and up'}"
            print(f"swara-studio: cannot listen on {where}. Choose another --port. ({error})", file=sys.stderr)
            return 2
    return 0


def _read_flags(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the flags, with `auth` as a user and a password. Exit with the cause if they are wrong or unsafe."""
    is_space = bool(os.environ.get("SPACE_ID"))
    parser = argparse.ArgumentParser(prog="swara-studio", description="Start the Swara studio.", allow_abbrev=False)
    about = "any other than loopback needs --auth or --demo"
    parser.add_argument("--host", default="0.0.0.0" if is_space else "127.0.0.1", help=about)
    parser.add_argument("--port", type=int, help="(default: the first free port from 7860)")
    parser.add_argument("--auth", metavar="USER:PASSWORD", help="ask visitors to log in; the password is the API's key")
    parser.add_argument("--demo", action="store_true", default=is_space, help="visitors only clone, speak and compare")
    arguments = parser.parse_args(argv)
    if arguments.auth is not None:
        user, _, password = arguments.auth.partition(":")
        if not user or not password:
            parser.error("--auth takes USER:PASSWORD, and neither may be empty.")
        arguments.auth = (user, password)
    elif not arguments.demo and not is_loopback(arguments.host):
        parser.error(f"On {arguments.host}, other computers could use your voices and files. Add --auth USER:PASSWORD.")
    if arguments.port is not None and not 1 <= arguments.port <= 65535:
        parser.error(f"--port is {arguments.port}. It must be from 1 to 65535.")
    return arguments


def _hide_the_owner(empty_home: Path) -> None:
    """Let the demo see the owner's pretrained models, and neither their workspace nor their token."""
    os.environ.setdefault("SWARA_MODELS", str(workspace_root() / "models"))
    os.environ.update(SWARA_HOME=str(empty_home), HF_HUB_DISABLE_IMPLICIT_TOKEN="1")


def _serve(host: str, port: int | None, auth: tuple[str, str] | None, is_demo: bool) -> None:
    """Serve the page. Gradio is imported only now, because it reads the environment that `main` has set."""
    from studio.look import head, stylesheet, theme

    guard = Middleware(SameSiteOnly, only_loopback_names=not (auth or is_demo), may_be_framed=is_demo)
    if is_demo:
        page, options = _build_demo(guard)
        threading.Thread(target=visitors.sweep_for_ever, daemon=True).start()
    else:
        page, options = _build_studio(guard, auth)
    _, url, _ = page.launch(
        server_name=host,
        server_port=port,
        auth=auth,
        theme=theme(),
        css=stylesheet(),
        head=head(),
        footer_links=[],
        enable_monitoring=False,
        run_history=False,
        ssr_mode=False,
        quiet=True,
        prevent_thread_lock=True,
        **options,
    )
    print(f"Swara is at {url} (Ctrl+C stops it)", flush=True)
    threading.Thread(target=_warm_up, args=[is_demo], daemon=True).start()
    page.block_thread()


def _build_studio(guard: Middleware, auth: tuple[str, str] | None) -> tuple["gr.Blocks", dict[str, Any]]:
    """Return the studio's page, and the options that launch it with the speech API."""
    from studio.page import build_page
    from studio.server.speech_api import SpeechApi

    page = build_page(_FILE_LIFE_S).queue(api_open=False, max_size=_MAX_QUEUED)
    options = {
        "max_file_size": _MAX_UPLOAD,
        "app_kwargs": {"middleware": [guard], "routes": SpeechApi(auth).routes()},
    }
    return page, options


def _build_demo(guard: Middleware) -> tuple["gr.Blocks", dict[str, Any]]:
    """Return the demo's page, and the options that launch it with each visitor's files kept private."""
    from studio.demo.page import build_demo

    page = build_demo().queue(api_open=False, max_size=_MAX_QUEUED_IN_DEMO)
    options = {
        "max_file_size": visitors.MAX_UPLOAD_BYTES,
        "state_session_capacity": _MAX_VISITORS,
        "app_kwargs": {"middleware": [guard, Middleware(visitors.PrivateFiles)]},
    }
    return page, options


def _warm_up(is_demo: bool) -> None:
    """Load the default model if it is on this computer. A first download waits for the page, which shows progress."""
    from engine.models.controls import Controls
    from engine.models.registry import model_named
    from engine.speech.synthesis import plan_take
    from engine.voices.library import download_voices

    weights = model_named(None).weights
    if is_demo or weights is None or weights.find():
        with contextlib.suppress(SwaraError):  # The page reports it when the model is needed.
            take = plan_take("Hi.", None, None, Controls())
            next(take.pieces())  # A model's first speech is slow: it may compile a kernel.
    if not is_demo:
        download_voices()
