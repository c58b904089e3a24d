"""Reads the studio's flags, and serves the page."""

import argparse
import contextlib
import os
import re
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from starlette.middleware import Middleware

from engine.errors import SwaraError
from engine.runtime.model_thread import on_model_thread
from engine.runtime.startup import set_up_console, start_and_exit_quickly
from engine.storage.files import sweep_leftovers, temporary_folder
from engine.storage.workspace import workspace_root
from engine.upkeep.sweeping import page_folder, sweep_for_ever
from studio import visitors
from studio.server.guard import SameSiteOnly, is_loopback, with_api_cors

_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_NAME = r"(?P<name>[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?"
_USUAL_PORTS = {"http": "80", "https": "443"}


def read_flags(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the flags, with `auth` as a user and a password. Exit with the cause if they are wrong or unsafe."""
    is_space = bool(os.environ.get("SPACE_ID"))
    parser = argparse.ArgumentParser(prog="swara-studio", description="Start the Swara studio.", allow_abbrev=False)
    about = "any other than loopback needs --auth or --demo"
    parser.add_argument("--host", default="0.0.0.0" if is_space else "127.0.0.1", help=about)
    parser.add_argument("--port", type=int, help="(default: the first free port from 7860)")
    parser.add_argument("--auth", metavar="USER:PASSWORD", help="ask visitors to log in; the password is the API's key")
    parser.add_argument("--demo", action="store_true", default=is_space, help="visitors only clone, speak and compare")
    about = "answer to this name too, such as host.docker.internal"
    parser.add_argument("--allow_host", "--allow-host", type=_host, metavar="NAME", help=about, **_REPEATED)
    about = "let pages of this site use the speech API, such as http://localhost:3000"
    parser.add_argument("--allow_origin", "--allow-origin", type=_origin, metavar="URL", help=about, **_REPEATED)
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


def _host(given: str) -> str:
    """Return a host's name as the guard compares it: in lower case, without a port."""
    match = re.fullmatch(_NAME, given.strip().lower())
    if match is None:
        raise argparse.ArgumentTypeError(f"{given!r} is not one host's name, such as host.docker.internal.")
    return match["name"].strip("[]")


def _origin(given: str) -> str:
    """Return an origin as browsers send it."""
    match = re.fullmatch(f"(?P<scheme>[a-z][a-z0-9+.-]*)://{_NAME}/?", given.strip().lower())
    if match is None:
        raise argparse.ArgumentTypeError(f"{given!r} is not one site's origin, such as http://localhost:3000.")
    port = "" if match["port"] in (None, _USUAL_PORTS.get(match["scheme"])) else f":{match['port']}"
    return f"{match['scheme']}://{match['name']}{port}"


_MAX_UPLOAD = "4gb"
_MAX_QUEUED = 64
_MAX_QUEUED_IN_DEMO = 24
_MAX_VISITORS = 200


def main(argv: Sequence[str] | None = None) -> int:
    """Serve the studio until it is stopped, and return the exit status."""
    set_up_console()
    start_and_exit_quickly()
    arguments = read_flags(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with temporary_folder() as temporary:
        folder = _make_page_folder(page_folder("demo" if arguments.demo else "studio"), temporary / "page")
        os.environ.update(GRADIO_TEMP_DIR=str(folder / "files"), GRADIO_ANALYTICS_ENABLED="False")
        if arguments.demo:
            sweep_leftovers()
            _hide_the_owner(temporary / "empty")
        try:
            _serve(arguments)
        except OSError as error:
            where = f"{arguments.host}, port {arguments.port or '7860 and up'}"
            print(f"swara-studio: cannot listen on {where}. Choose another --port. ({error})", file=sys.stderr)
            return 2
    return 0


def _make_page_folder(wanted: Path, spare: Path) -> Path:
    """Make the folder of the page's files, or `spare` if the cache cannot be written.

    They outlive the studio, so that an open page can go on. Uploads are people's voices, so only this user reads them.
    """
    try:
        wanted.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        wanted = spare
    for name in ("files", "private"):
        (wanted / name).mkdir(parents=True, exist_ok=True)
    return wanted


def _hide_the_owner(empty_home: Path) -> None:
    """Let the demo see the owner's pretrained models, and neither their workspace nor their token."""
    os.environ.setdefault("SWARA_MODELS", str(workspace_root() / "models"))
    os.environ.update(SWARA_HOME=str(empty_home), HF_HUB_DISABLE_IMPLICIT_TOKEN="1")


def _serve(arguments: argparse.Namespace) -> None:
    """Serve the page. Gradio is imported only now, because it reads the environment that `main` has set."""
    from studio.demo import build_demo, sweep_demo_for_ever
    from studio.page import build_page, head, stylesheet, theme
    from studio.server.speech_api import SpeechApi
    from studio.widgets.markup import masthead

    auth = arguments.auth
    is_demo = arguments.demo
    guard = Middleware(
        SameSiteOnly,
        only_loopback_names=not (auth or is_demo),
        may_be_framed=is_demo,
        hosts=arguments.allow_host,
        origins=arguments.allow_origin,
    )
    options: dict[str, Any]
    if is_demo:
        page = build_demo().queue(api_open=False, max_size=_MAX_QUEUED_IN_DEMO)
        options = {"max_file_size": visitors.MAX_UPLOAD_BYTES, "state_session_capacity": _MAX_VISITORS}
        options["app_kwargs"] = {"middleware": [guard, Middleware(visitors.PrivateFiles)]}
    else:
        page = build_page(has_login=auth is not None).queue(api_open=False, max_size=_MAX_QUEUED)
        options = {"max_file_size": _MAX_UPLOAD}
        options["app_kwargs"] = {"middleware": [guard], "routes": SpeechApi(auth).routes()}
    threading.Thread(target=sweep_demo_for_ever if is_demo else sweep_for_ever, daemon=True).start()
    app, url, _ = page.launch(
        server_name=arguments.host,
        server_port=arguments.port,
        auth=auth,
        auth_message=masthead(),
        theme=theme(),
        css=stylesheet(),
        head=head(is_demo),
        footer_links=[],
        enable_monitoring=False,
        run_history=False,
        ssr_mode=False,
        quiet=True,
        prevent_thread_lock=True,
        **options,
    )
    if arguments.allow_origin and app.middleware_stack:  # Gradio's own CORS lies outside any middleware of ours.
        app.middleware_stack = with_api_cors(app.middleware_stack, arguments.allow_origin)
    print(f"Swara is at {url} (Ctrl+C stops it)", flush=True)
    threading.Thread(target=_warm_up, args=[is_demo], daemon=True).start()
    page.block_thread()


def _warm_up(is_demo: bool) -> None:
    """Load the default model if it is on this computer. A first download waits for the page, which shows progress."""
    from engine.models.controls import Controls
    from engine.models.registry import model_named
    from engine.runtime.device import choose_device
    from engine.speech.synthesis import plan_take
    from engine.voices.library import download_voices

    with contextlib.suppress(SwaraError):
        on_model_thread(choose_device)  # It tries the GPU once, and remembers.
    weights = model_named(None).weights
    if is_demo or weights is None or weights.find():
        with contextlib.suppress(SwaraError):  # The page reports it when the model is needed.
            take = on_model_thread(plan_take, "Hi.", None, None, Controls())
            on_model_thread(next, take.pieces())  # A model's first speech is slow: it may compile a kernel.
    if not is_demo:
        download_voices()
